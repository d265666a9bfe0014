"""The emergency stop's global hotkey. A process of its own listens, so nothing can hold it up."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence

from opposable.core.context import Context
from opposable.core.errors import Disconnected, OpposableError, Unsupported, UsageError
from opposable.core.program import bundle_env, start_module
from opposable.transports.desktop.session import find_session, is_wayland
from opposable.transports.keys import parse_chord

_READY, _PRESSED = b".", b"!"
_OTHERWISE = "Bind `opposable stop` to a key in the system's settings."
_PYNPUT = {"meta": "cmd", "escape": "esc"}


def listen(context: Context, on_press: Callable[[], None]) -> Callable[[], None]:
    """Calls `on_press`, from another thread, at each press. Returns what ends the listening.

    Does nothing if the hotkey is set to "", with no display, or on Wayland, which allows none.
    """
    try:
        process = _start(context)
    except Unsupported:
        return lambda: None

    def relay() -> None:
        assert process.stdout
        with process.stdout as reports:
            while report := reports.read(1):
                if report == _PRESSED:
                    on_press()
        process.wait()

    threading.Thread(target=relay, name="stop hotkey", daemon=True).start()
    return lambda: _end(process)


def probe(context: Context) -> None:
    """Raises unless a listener comes up: `Unsupported` where there can be none."""
    process = _start(context)
    assert process.stdout
    deadline = threading.Timer(15, process.kill)
    deadline.start()
    with process.stdout as reports:
        ready = reports.read(1) == _READY
    deadline.cancel()
    _end(process)
    if not ready:
        cures = {"linux": "Check DISPLAY and XAUTHORITY.", "darwin": "Allow Accessibility."}
        cure = f"{cures.get(sys.platform, '')} {_OTHERWISE}".strip()
        raise OpposableError("The stop hotkey can't be listened for.", cure)


def _start(context: Context) -> "subprocess.Popen[bytes]":
    if not (hotkey := context.config.desktop.stop_hotkey):
        raise Unsupported("The stop hotkey is turned off.", "desktop.stop_hotkey sets one.")
    try:
        chord = parse_chord(hotkey)
    except UsageError:
        raise UsageError(
            f"desktop.stop_hotkey can't be {hotkey!r}.", "Write it like ctrl+alt+shift+q."
        ) from None
    try:
        session = find_session(context.env)
    except Disconnected as error:
        raise Unsupported(error.cause, "`opposable stop` works without one.") from None
    if is_wayland(session):
        raise Unsupported("Wayland lets no program listen for a hotkey.", _OTHERWISE)
    env = context.child_env() | session | bundle_env()
    return start_module(__name__, env, chord.key, *chord.modifiers)


def _end(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin
    process.stdin.close()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(2)
    process.kill()


def _record(key: str, modifiers: Sequence[str], report: Callable[[bytes], object]) -> None:
    """RECORD sees every key. A grab misses it while a menu is open, or with NumLock on."""
    from Xlib import X
    from Xlib.ext import record

    from opposable.transports.desktop.linux.x11 import connect
    from opposable.transports.desktop.linux.xtest import MASKS, keysym

    keyboard, recorder = connect(), connect()
    symbol, mask = keysym(key), sum(MASKS[name] for name in modifiers)

    def receive(reply: record.EnableContext) -> None:
        if reply.category == record.StartOfData:
            report(_READY)
        for start in range(0, len(reply.data), 32):
            event = reply.data[start : start + 32]  # X11's KeyPress: its key, and at 28 the state
            held = int.from_bytes(event[28:30], sys.byteorder) & sum(MASKS.values())
            if held == mask and symbol in keyboard.get_keyboard_mapping(event[1], 1)[0]:
                report(_PRESSED)

    ranges: dict[str, object] = dict.fromkeys(
        ("core_requests", "core_replies", "delivered_events", "errors"), (0, 0)
    )
    ranges |= dict.fromkeys(("ext_requests", "ext_replies"), (0, 0, 0, 0))
    ranges |= {"device_events": (X.KeyPress, X.KeyPress), "client_started": 0, "client_died": 0}
    context = recorder.record_create_context(0, [record.AllClients], [ranges])
    recorder.record_enable_context(context, receive)


def _hook(key: str, modifiers: Sequence[str], report: Callable[[bytes], object]) -> None:
    from pynput.keyboard import GlobalHotKeys

    names = [
        part if len(part) == 1 else f"<{_PYNPUT.get(part, part)}>" for part in (*modifiers, key)
    ]
    with GlobalHotKeys({"+".join(names): lambda: report(_PRESSED)}) as listener:
        listener.wait()
        if not getattr(listener, "IS_TRUSTED", True):  # on macOS, without the permission
            return
        report(_READY)
        listener.join()


def main() -> None:
    def end_with_the_host() -> None:
        sys.stdin.buffer.read()
        os._exit(0)

    reports = os.dup(1)
    os.dup2(2, 1)  # python-xlib prints its warnings
    threading.Thread(target=end_with_the_host, daemon=True).start()
    try:
        watch = _record if sys.platform == "linux" else _hook
        watch(sys.argv[1], sys.argv[2:], lambda report: os.write(reports, report))
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
