"""The host process: listens, tidies up, and leaves when nobody needs it."""

import hmac
import logging
import os
import secrets
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

import msgspec
from filelock import FileLock, Timeout

from opposable import __version__
from opposable.core.errors import OpposableError, UsageError
from opposable.core.home import Home, write_atomically
from opposable.host.link import Card, Link
from opposable.host.messages import Hello, Quit
from opposable.host.serving import Conversation, decode_call
from opposable.host.starting import START_SECS
from opposable.host.state import Host

IDLE_SECS = 60.0
_LONGEST_SOCKET_PATH = 100


def run_host() -> None:
    home, idle = Home.locate(), _idle_secs()
    lock = FileLock(home.folder() / "host.lock", mode=0o600)
    if not _take(lock, home):
        return
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    (home.data / "host.log").open("w").close()
    host = Host(home)
    listener, address = _listen(home)
    card = Card(address, secrets.token_hex(16), secrets.token_hex(16), os.getpid(), __version__)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: host.quitting.set())
    threading.Thread(target=_accept, args=(listener, card, host), daemon=True).start()
    write_atomically(Card.path(home), msgspec.json.encode(card))
    # A home that has been deleted takes its host with it.
    while not host.quitting.wait(1) and Card.read(home) == card:
        with suppress(OpposableError):
            host.tidy()
        if host.busy():
            host.active = time.monotonic()
        elif time.monotonic() - host.active > idle:
            break
    host.quitting.set()
    if Card.read(home) == card:
        Card.path(home).unlink()
    listener.close()
    host.close()
    logging.shutdown()
    os._exit(0)  # a worker stuck on a dead device must not keep the lock


def _idle_secs() -> float:
    try:
        return float(os.environ.get("OPPOSABLE_IDLE_SECS") or IDLE_SECS)
    except ValueError:
        raise UsageError("OPPOSABLE_IDLE_SECS is not a number.", "Give it in seconds.") from None


def _take(lock: FileLock, home: Home) -> bool:
    """False if another host serves this home. One that is leaving is waited for."""
    deadline = time.monotonic() + START_SECS
    while time.monotonic() < deadline:
        with suppress(Timeout):
            lock.acquire(timeout=0.2, poll_interval=0.01)
            return True
        card = Card.read(home)
        if card and card.version == __version__ and (link := Link.dial(card)):
            link.close()
            break
    return False


def _listen(home: Home) -> tuple[socket.socket, str | int]:
    path = home.folder("run") / "host"
    if sys.platform == "win32" or len(bytes(path)) > _LONGEST_SOCKET_PATH:
        listener = socket.create_server(("127.0.0.1", 0))
        return listener, listener.getsockname()[1]
    path.unlink(missing_ok=True)
    listener = socket.create_server(str(path), family=socket.AF_UNIX)
    path.chmod(0o600)
    return listener, str(path)


def _accept(listener: socket.socket, card: Card, host: Host) -> None:
    while not host.quitting.is_set():
        try:
            link = Link(listener.accept()[0])
        except OSError:
            host.quitting.wait(0.1)
        else:
            threading.Thread(target=_greet, args=(link, card, host), daemon=True).start()


def _greet(link: Link, card: Card, host: Host) -> None:
    with suppress(OSError), link.socket:
        link.socket.settimeout(10)
        knock = link.take(len(card.knock))
        if host.quitting.is_set() or not hmac.compare_digest(knock, card.knock.encode()):
            return
        host.active = time.monotonic()
        link.socket.sendall(card.answer.encode())
        first = decode_call(link.receive())
        link.socket.settimeout(None)
        if isinstance(first, Quit):
            host.quitting.set()
        elif isinstance(first, Hello):
            Conversation(host, link, first).serve()
