"""Tells text that ticks by itself, like a countdown, from text that has become other text."""

import re
from collections import Counter
from collections.abc import Iterable

from opposable.screen.element import Screen

_MOVING = re.compile(r"\d+|[.…]+$|[\u2800-\u28ff◐-◓]|(?<!\S)[|/\\-]$")
_TIMELIKE = re.compile(
    r"\d:\d\d|\d\s*(%|(ms|s|secs?|seconds?|m|mins?|minutes?)\b|秒|分|초)", re.IGNORECASE
)
_NAMES_SOMETHING = re.compile(r"[#№$€£¥₹]\s*\d|\d\s*[$€£¥₹]")
_REMEMBERED = 256


def shape(text: str) -> str:
    """The text less whatever a counter or a spinner would change."""
    return _MOVING.sub("", text)


def timelike(text: str) -> bool:
    return bool(_TIMELIKE.search(text))


def steady(text: str) -> str:
    """The text, less the digits of a clock or a progress figure."""
    return shape(text) if timelike(text) else text


def could_tick(old: str, new: str) -> bool:
    """An order's number or a price never ticks: when it changes, it is another order."""
    if shape(old) != shape(new) or _NAMES_SOMETHING.search(old):
        return False
    numbers = [[int(digits[:18]) for digits in re.findall(r"\d+", text)] for text in (old, new)]
    return timelike(old) or numbers[1] <= numbers[0]


def texts_of(screen: Screen) -> set[str]:
    return {text for element in screen.elements for text in (element.label, *element.texts)}


def altered(old: set[str], new: set[str]) -> Iterable[tuple[str, str]]:
    """Each text that has turned into another of its shape, where just one did."""
    gone, came = old - new, new - old
    if not (gone and came):
        return ()
    counts = Counter(map(shape, (*gone, *came)))
    arrivals = {shape(text): text for text in came}
    pairs = ((text, arrivals.get(shape(text))) for text in gone if counts[shape(text)] == 2)
    return [(text, other) for text, other in pairs if other is not None]


class Ticking:
    """One change could be a recycled row, so a text ticks once it has changed twice untouched."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def watch(self, old: Screen, new: Screen) -> None:
        """Two readings with no action between them."""
        if len(self._seen) > _REMEMBERED:
            self._seen.clear()
        for before, after in altered(texts_of(old), texts_of(new)):
            if could_tick(before, after):
                self._seen[shape(before)] += 1

    def same(self, old: tuple[str, ...], new: tuple[str, ...], proven: bool = True) -> bool:
        """Whether these differ by ticks alone. Unless `proven`, whether they might."""
        return len(old) == len(new) and all(
            one == other or (could_tick(one, other) and (not proven or self._seen[shape(one)] > 1))
            for one, other in zip(old, new, strict=True)
        )
