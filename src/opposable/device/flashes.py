"""Notices text that comes and goes again while a step waits, such as a page's "Copied!"."""

from opposable.core.tree import Role
from opposable.screen.element import Screen
from opposable.screen.ticking import steady
from opposable.screen.words import JOINT

_LEGIBLE = 0.25  # seconds. What shows for less is a flicker


class Flashes:
    def __init__(self, before: Screen) -> None:
        self._before = before
        self._new: dict[str, tuple[str, float]] = {}  # each text, and since when it has shown

    def ended(self, screen: Screen, now: float) -> str:
        """What has just gone with nothing new in its place, as "Loading" has its result."""
        old, shown = _texts(self._before), _texts(screen)
        gone = [self._new.pop(key) for key in list(self._new) if key not in shown]
        come = {key: (shown[key], now) for key in shown if key not in old and key not in self._new}
        self._new |= come
        if come or screen.tree.app.id != self._before.tree.app.id:
            return ""
        return JOINT.join(text for text, since in gone if now - since >= _LEGIBLE)


def _texts(screen: Screen) -> dict[str, str]:
    said = (one for one in screen.elements if one.texts and one.role is not Role.STATUS)
    return {steady(one.label): one.label for one in said}
