"""The emergency stop's global hotkey. A process of its own listens, so nothing can hold it up."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence

from opposable.core.context import Context
from opposable.core.errors import Disconnected, UsageError
from opposable.transports.desktop.link import start_module
from opposable.transports.desktop.session import find_session, is_wayland
from opposable.transports.keys import parse_chord

_PYNPUT = {"meta": "cmd", "escape": "esc"}


def listen(context: Context, on_press: Callable[[], None]) -> Callable[[], None]:
    """Calls `on_press`, from another thread, at each press. Returns what ends the listening.

    Does nothing if the hotkey is set to "", with no display, or on Wayland, which allows none.
    """
    if not (hotkey := context.config.desktop.stop_hotkey):
        return lambda: None
    try:
        chord = parse_chord(hotkey)
    except UsageError:
        raise UsageError(
            f"desktop.stop_hotkey can't be {hotkey!r}.", "Write it like ctrl+alt+shift+q."
        ) from None
    try:
        session = find_session(context.env)
    except Disconnected:
        return lambda: None
    if is_wayland(session):
        return lambda: None
    process = start_module(__name__, context.child_env() | session, chord.key, *chord.modifiers)

    def relay() -> None:
        assert process.stdout
        with process.stdout as presses:
            while presses.read(1):
                on_press()
        process.wait()

    def close() -> None:
        assert process.stdin
        process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2)
        process.kill()

    threading.Thread(target=relay, name="stop hotkey", daemon=True).start()
    return close


def _record(key: str, modifiers: Sequence[str], report: Callable[[], object]) -> None:
    """RECORD sees every key. A grab misses it while a menu is open, or with NumLock on."""
    from Xlib import X
    from Xlib.ext import record

    from opposable.transports.desktop.linux.x11 import connect
    from opposable.transports.desktop.linux.xtest import MASKS, keysym

    keyboard, recorder = connect(), connect()
    symbol, mask = keysym(key), sum(MASKS[name] for name in modifiers)

    def receive(reply: record.EnableContext) -> None:
        for start in range(0, len(reply.data), 32):
            event = reply.data[start : start + 32]  # X11's KeyPress: its key, and at 28 the state
            held = int.from_bytes(event[28:30], sys.byteorder) & sum(MASKS.values())
            if held == mask and symbol in keyboard.get_keyboard_mapping(event[1], 1)[0]:
                report()

    ranges: dict[str, object] = dict.fromkeys(
        ("core_requests", "core_replies", "delivered_events", "errors"), (0, 0)
    )
    ranges |= dict.fromkeys(("ext_requests", "ext_replies"), (0, 0, 0, 0))
    ranges |= {"device_events": (X.KeyPress, X.KeyPress), "client_started": 0, "client_died": 0}
    context = recorder.record_create_context(0, [record.AllClients], [ranges])
    recorder.record_enable_context(context, receive)


def _hook(key: str, modifiers: Sequence[str], report: Callable[[], object]) -> None:
    from pynput.keyboard import GlobalHotKeys

    names = [
        part if len(part) == 1 else f"<{_PYNPUT.get(part, part)}>" for part in (*modifiers, key)
    ]
    with GlobalHotKeys({"+".join(names): report}) as listener:
        listener.join()


def main() -> None:
    def end_with_the_host() -> None:
        sys.stdin.buffer.read()
        os._exit(0)

    presses = os.dup(1)
    os.dup2(2, 1)  # python-xlib prints its warnings
    threading.Thread(target=end_with_the_host, daemon=True).start()
    try:
        watch = _record if sys.platform == "linux" else _hook
        watch(sys.argv[1], sys.argv[2:], lambda: os.write(presses, b"!"))
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
