"""Reads logcat: on request, and as a standing watch for crashes that costs a step nothing."""

import contextlib
import re
import shlex
import socket
from collections.abc import Callable

from opposable.core.errors import OpposableError
from opposable.transports.android.crashes import Crash, entries, parse_crashes
from opposable.transports.android.link import Link

_CRASHES = "logcat -v threadtime -b crash -b system AndroidRuntime:E DEBUG:F ActivityManager:E"
_NOW = "\"$(date '+%m-%d %H:%M:%S.000')\""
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
    return [line for line in lines if about.casefold() in line.casefold()]


def past_crashes(link: Link, about: str) -> list[str]:
    return crash_lines(link.ask(f"{_CRASHES} '*:S' -d", 30), about)


def crash_lines(log: str, about: str) -> list[str]:
    """A line for each, and the stack of the latest."""
    crashes = parse_crashes(log)
    crashes = [crash for crash in crashes if about.casefold() in crash.event.text.casefold()]
    stack = re.findall(r"(?m)^\s+((?:at |#\d\d ).*)", crashes[-1].detail) if crashes else []
    lines = [f"{crash.time[:14]} {crash.event.text}" for crash in crashes]
    return lines + [f"  {frame}" for frame in stack[:12]]


class CrashWatch:
    """Also catches an app that Android restarts at once, which never seems to leave the front."""

    def __init__(self, link: Link, on_start: Callable[[], None]) -> None:
        """The watch ends whenever the link drops, so `on_start` also tells that it is back."""
        self._link, self._on_start = link, on_start
        self._stream: socket.socket | None = None
        self._unfinished = b""

    def start(self) -> None:
        """From now, by the phone's clock. A phone without logcat is still worth driving."""
        with contextlib.suppress(OpposableError):
            self._stream = self._link.open(f"exec:{_CRASHES} '*:S' -T {_NOW}")
            self._stream.settimeout(0)
            self._on_start()

    def news(self) -> list[Crash]:
        data, ended = self._unfinished, self._stream is None
        try:
            while self._stream and not ended:
                more = self._stream.recv(1 << 16)
                data, ended = data + more, not more
        except OSError as error:
            ended = not isinstance(error, BlockingIOError)
        if ended:
            self.close()
            self.start()
        whole, _, self._unfinished = data.rpartition(b"\n")
        return parse_crashes(whole.decode(errors="replace"))

    def close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None
