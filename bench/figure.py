"""One measured figure beside its goal, and how a part prints its figures."""

import dataclasses
import json
import os
import statistics
import time
from dataclasses import dataclass

RECORD = "BENCH_FIGURES"  # names the file through which `python -m bench` collects them
HEADS = ("work", "Opposable", "against", "theirs", "ratio", "goal", "floor", "", "note")


@dataclass(frozen=True)
class Figure:
    work: str
    ours: float | None  # None: it failed
    unit: str = "ms"
    peer: str = ""
    theirs: float | None = None
    goal: float | None = None  # the highest ratio to the peer, or else the highest figure
    note: str = ""
    floor: float | None = None  # the least that the design's rules allow, in the unit of `ours`

    @property
    def ratio(self):
        return self.ours / self.theirs if self.ours is not None and self.theirs else None

    @property
    def verdict(self):
        reached = self.ratio if self.peer else self.ours
        if self.ours is None:
            return "FAILED"
        if self.goal is None or reached is None:
            return ""
        if reached <= self.goal:
            return "met"
        return "out of reach" if (self.floor_ratio or 0) > self.goal else "missed"

    @property
    def floor_ratio(self):
        return self.floor / self.theirs if self.floor and self.theirs else None

    @property
    def cells(self):
        goal = f"{self.goal:g}{'x' if self.peer else f' {self.unit}'}" if self.goal else ""
        ratio, floor = (f"{one:.2f}x" if one else "" for one in (self.ratio, self.floor_ratio))
        ours, theirs = map(self._amount, (self.ours, self.theirs))
        return self.work, ours, self.peer, theirs, ratio, goal, floor, self.verdict, self.note

    def _amount(self, value):
        if value is None:
            return ""
        return f"{value:,.{0 if value >= 20 else 1}f} {self.unit}".strip()


def report(figures):
    """Prints them, and gives the exit status: 1 for a failure of ours, but not for a miss."""
    figures = list(figures)
    rows = [HEADS, *(figure.cells for figure in figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, "<><>>>><<", widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())
    if path := os.environ.get(RECORD):
        with open(path, "w", encoding="utf-8") as file:
            json.dump([dataclasses.asdict(figure) for figure in figures], file)
    return int(any(figure.ours is None for figure in figures))


def milliseconds(job, *arguments):
    started = time.perf_counter()
    job(*arguments)
    return 1000 * (time.perf_counter() - started)


def median_ms(job, rounds):
    """`job` is given the round's number."""
    return statistics.median(milliseconds(job, n) for n in range(rounds))
