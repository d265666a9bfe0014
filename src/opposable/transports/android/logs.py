"""Reads logcat: on request, and as standing watches that cost a step nothing."""

import contextlib
import re
import shlex
import socket
from collections.abc import Callable

from opposable.core.credentials import mask_credentials
from opposable.core.errors import OpposableError
from opposable.transports.android.crashes import Crash, entries, parse_crashes
from opposable.transports.android.link import Link
from opposable.transports.contract import matching

_CRASHES = "logcat -v threadtime -b crash -b system AndroidRuntime:E DEBUG:F ActivityManager:E"
_NOW = "\"$(date '+%m-%d %H:%M:%S.000')\""
_MOST_LINES, _MOST_CHARACTERS = 30, 20_000  # of one step
# u2.jar, Appium's server and adbd log what they are asked to type.
_ECHOES = re.compile(
    r"UIAutomatorStub|UiObject2?|UiDevice|uidumper|InteractionController|appium|adbd"
)


def recent_logs(link: Link, package: str, about: str) -> list[str]:
    """The lines that hold `about`; without it, those of the app in front."""
    pids = [] if about else link.ask(f"pidof {shlex.quote(package)}").split()
    only = f" --pid={pids[0]}" if pids and pids[0].isdecimal() else ""
    return log_lines(link.ask(f"logcat -v threadtime -d -t 5000{only}", 30), about)


def log_lines(log: str, about: str) -> list[str]:
    lines = (
        f"{entry.time[6:]} {entry.level} {entry.tag}: {entry.text}"
        for entry in entries(log)
        if not _ECHOES.fullmatch(entry.tag)
    )
    return matching(lines, about)


def past_crashes(link: Link, about: str) -> list[str]:
    return crash_lines(link.ask(f"{_CRASHES} '*:S' -d", 30), about)


def crash_lines(log: str, about: str) -> list[str]:
    """A line for each, and the stack of the latest."""
    crashes = parse_crashes(log)
    crashes = [crash for crash in crashes if about.casefold() in crash.event.text.casefold()]
    stack = re.findall(r"(?m)^\s+((?:at |#\d\d ).*)", crashes[-1].detail) if crashes else []
    lines = [f"{crash.time[:14]} {crash.event.text}" for crash in crashes]
    return lines + [f"  {frame}" for frame in stack[:12]]


class _Tail:
    """A logcat that stays open, from now by the phone's clock. Reading it takes no round trip."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._stream: socket.socket | None = None
        self._unfinished = b""

    @property
    def running(self) -> bool:
        return self._stream is not None

    def start(self, command: str) -> None:
        """A phone without logcat is still worth driving."""
        self.close()
        with contextlib.suppress(OpposableError):
            self._stream = self._link.open(f"exec:{command} -T {_NOW}")
            self._stream.settimeout(0)

    def read(self) -> str:
        parts, ended = [self._unfinished], False
        try:
            while self._stream and not ended:
                parts.append(self._stream.recv(1 << 16))
                ended = not parts[-1]
        except OSError as error:
            ended = not isinstance(error, BlockingIOError)
        if ended:
            self.close()
        whole, _, self._unfinished = b"".join(parts).rpartition(b"\n")
        return whole.decode(errors="replace")

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream, self._unfinished = None, b""


class CrashWatch:
    """Also catches an app that Android restarts at once, which never seems to leave the front."""

    def __init__(self, link: Link, on_start: Callable[[], None]) -> None:
        """The watch ends whenever the link drops, so `on_start` also tells that it is back."""
        self._tail, self._on_start = _Tail(link), on_start
        self.close = self._tail.close

    def start(self) -> None:
        self._tail.start(f"{_CRASHES} '*:S'")
        if self._tail.running:
            with contextlib.suppress(OpposableError):
                self._on_start()

    def news(self) -> list[Crash]:
        log = self._tail.read()
        if not self._tail.running:
            self.start()
        return parse_crashes(log)


class AppWatch:
    """The log of the app in front, for the journal. A chatty app must not crowd out a crash, so
    it has a stream of its own.
    """

    def __init__(self, link: Link) -> None:
        self._tail, self._package = _Tail(link), ""
        self.close = self._tail.close

    def news(self, package: str) -> list[str]:
        lines = log_lines(self._tail.read()[-_MOST_CHARACTERS:], "")[-_MOST_LINES:]
        if package and package != self._package:
            self._package = package
            self._tail.start(f"logcat -v threadtime --pid=$(pidof -s {shlex.quote(package)}) '*:I'")
        return [mask_credentials(line) for line in lines]
