"""Finds crashes, native crashes and ANRs in logcat's threadtime format."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from opposable.core.records import Event, Happening

MAX_DETAIL_LINES = 60
_LINE = re.compile(r"(\d\d-\d\d [\d:.]+)\s+(\d+)\s+\d+ ([VDIWEF]) (.*?)\s*: ?(.*)")
_STARTS = ("FATAL EXCEPTION", "*** FATAL EXCEPTION", "*** *** ***", "ANR in ")
_TAGS = ("AndroidRuntime", "DEBUG", "ActivityManager")


class Entry(NamedTuple):
    time: str
    pid: str
    level: str
    tag: str
    text: str


class Crash(Struct, frozen=True):
    time: str
    package: str
    what: str  # "crashed: java.lang.…", or "stopped responding: …"
    detail: str

    @property
    def event(self) -> Event:
        return Event(Happening.CRASH, f"{self.package} {self.what}", self.detail)


def entries(log: str) -> Iterator[Entry]:
    for line in log.splitlines():
        if found := _LINE.match(line):
            yield Entry(*found.groups())


def parse_crashes(log: str) -> list[Crash]:
    """Oldest first. Lines of other processes may come in between."""
    reports: list[list[Entry]] = []
    latest: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries(log):
        if entry.tag in _TAGS and entry.level in "EF":
            if entry.text.startswith(_STARTS):
                reports.append([])
                latest[entry.pid, entry.tag] = reports[-1]
            latest.get((entry.pid, entry.tag), []).append(entry)
    return [_crash(report) for report in reports]


def _crash(report: list[Entry]) -> Crash:
    text = "\n".join(entry.text for entry in report)

    def first(pattern: str) -> str:
        found = re.search(pattern, text, re.M)
        return found[1] if found else ""

    if text.startswith("ANR in "):
        package, what = first(r"ANR in (\S+)"), f"stopped responding: {first(r'^Reason: (.*)')}"
    elif report[0].tag == "DEBUG":
        causes = first(r"^(signal \d+ \(\w+\))"), first(r"^Abort message: (.*)")
        package, what = first(r">>> (\S+) <<<"), f"crashed: {', '.join(filter(None, causes))}"
    else:
        package = first(r"^Process: ([^\s,]+)")
        what = "crashed: " + first(r"^((?:[\w$]+\.)+[\w$]+(?::.*)?)$")[:300]
        roots = re.findall(r"(?m)^Caused by: (?!android\.os\.RemoteException: Remote)(.*)", text)
        if roots and roots[-1] not in what:
            what += f", caused by {roots[-1][:200]}"
    detail = "\n".join(entry.text for entry in report[:MAX_DETAIL_LINES])
    # A process may be named PACKAGE:SERVICE.
    return Crash(report[0].time, package.partition(":")[0] or "Android", what.strip(": "), detail)
