"""Waits for the screen to change, and then to hold still."""

import time
from collections import Counter
from collections.abc import Callable, Hashable

from opposable.core.tree import Role
from opposable.device.flashes import Flash, Flashes
from opposable.device.sight import Reading, Sight
from opposable.screen.element import Element, Screen
from opposable.screen.parts import FIELDS
from opposable.screen.ticking import altered, shape, steady, texts_of

_SLICE = 0.05  # the longest that a stop or a cancellation goes unnoticed
_COUNTER = 4  # changes after which a text is taken for a counter or a spinner
_PIXELS_CAP = 1.0  # a game never holds still


class Settler:
    def __init__(self, sight: Sight) -> None:
        self._sight = sight
        self._restless: set[Hashable] = set()  # seen moving right up to the cap, like a marquee
        self.flashed: list[Flash] = []  # whoever tells them clears it

    def settle(
        self,
        check: Callable[[], None],
        patience: float,
        until: Callable[[Reading], bool] | None = None,
        timeout: float = 0,
        first: Reading | None = None,
    ) -> tuple[Screen, bool]:
        """The settled screen, and whether it did come to rest.

        A change from the current screen is awaited for `patience`; `until`, for `timeout`.
        """
        sight, transport = self._sight, self._sight.transport
        pace = transport.pace
        started = time.monotonic()
        counters: Counter[str] = Counter()
        last = sight.reading
        flashes = Flashes(last.screen) if last else None
        moving: set[Hashable] = set()
        changed_at = tree_changed_at = None
        quiet = pace.quiet
        reading = first or sight.read()
        read_at = started
        while True:
            now = time.monotonic()
            if not reading.same(last):
                if last:
                    counters.update(_ticks(last.screen, reading.screen))
                old, new = (self._outline(one, counters) for one in (last, reading))
                if old != new:
                    changed_at = tree_changed_at = now
                    quiet = transport.pace.quiet  # as of this reading
                    moving = {key for key, _ in old ^ new}
                    if flashes and (flash := flashes.ended(reading.screen, now)):
                        self.flashed.append(flash)
                elif last and last.pixels != reading.pixels:
                    painting = now - (tree_changed_at or started) < max(_PIXELS_CAP, patience)
                    changed_at = now if painting else changed_at
                last = reading
            pending = bool(until) and now - started < timeout and not (until and until(reading))
            # Stillness counts up to when the reading began: what came during it may be missing.
            still_at = changed_at + quiet if changed_at else started + patience
            rested = pace.reads_settled or (read_at >= still_at and not reading.screen.tree.busy)
            if not pending and (rested or now - started > pace.cap):
                if not rested and len(moving) <= max(3, len(reading.screen.elements) // 8):
                    self._restless = moving
                return sight.adopt(reading), rested
            check()
            pause = _SLICE if rested or reading.screen.tree.busy else max(0, still_at - now)
            # Painting raises no event, so a screen with blind spots is read again regardless.
            stirred = transport.wait(min(pause, _SLICE)) or reading.image is not None
            read_at = time.monotonic()
            if stirred or reading.screen.tree.busy:
                reading = sight.read()

    def _outline(
        self, reading: Reading | None, counters: Counter[str]
    ) -> set[tuple[Hashable, ...]]:
        """What must hold still. Clocks, counters, spinners and the focus ring are left out."""
        if reading is None:
            return set()
        tree = reading.screen.tree
        outline: set[tuple[Hashable, ...]] = {("", (tree.app.id, tree.size, tree.keyboard))}
        for element in reading.screen.elements:
            if element.role is Role.STATUS:
                continue
            key = (element.role, element.node.id, shape(element.label))
            counts = element.role is not Role.PROGRESS and key not in self._restless
            outline.add((key, _looks(element, counters) if counts else None))
        return outline


def _looks(element: Element, counters: Counter[str]) -> Hashable:
    def still(text: str) -> str:
        return shape(text) if counters and counters[shape(text)] >= _COUNTER else steady(text)

    typed = element.role in FIELDS
    value = element.value if typed else element.value and still(element.value)
    texts = tuple(map(still, element.texts))
    states = tuple(state for state in element.states if typed or state != "focused")
    place = element.bounds if texts == element.texts else element.bounds.top
    return texts, value, states, place, element.node.beyond


def _ticks(old: Screen, new: Screen) -> list[str]:
    def strings(screen: Screen) -> set[str]:
        return texts_of(screen) | {one.value for one in screen.elements if one.value}

    return [shape(text) for text, _ in altered(strings(old), strings(new))]
