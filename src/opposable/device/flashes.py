"""Notices text that comes and goes again while a step waits, such as a page's "Copied!"."""

from typing import NamedTuple

from opposable.core.records import Event, Happening
from opposable.core.tree import Role
from opposable.device.telling import wording
from opposable.screen.element import Element, Screen
from opposable.screen.ticking import steady
from opposable.screen.words import JOINT

_LEGIBLE = 0.25  # seconds. What shows for less is a flicker


class Flash(NamedTuple):
    text: str
    # It only added plain text. A control, a row or a text in another's place may be a change that
    # the app showed at once and then took back, like a "Following" that the server refused.
    notice: bool

    def event(self, trusted: bool) -> Event:
        """Only a toast can meet an `expect`."""
        toast = Event(Happening.TOAST, self.text, over=True)
        return toast if self.notice and trusted else Event(Happening.REMARK, wording(toast))


class Flashes:
    def __init__(self, before: Screen) -> None:
        self._before = before
        self._new: dict[str, tuple[Flash, float]] = {}  # each, and since when it has shown

    def ended(self, screen: Screen, now: float) -> Flash | None:
        """What has just gone with nothing new in its place, as "Loading" has its result."""
        old, shown = _texts(self._before), _texts(screen)
        gone = [self._new.pop(key) for key in list(self._new) if key not in shown]
        come = {key: one for key, one in shown.items() if key not in old and key not in self._new}
        added = old.keys() <= shown.keys()
        for key, one in come.items():
            self._new[key] = Flash(one.label, added and not (one.control or one.row)), now
        read = [flash for flash, since in gone if now - since >= _LEGIBLE]
        if come or not read or screen.tree.app.id != self._before.tree.app.id:
            return None
        return Flash(JOINT.join(one.text for one in read), all(one.notice for one in read))


def _texts(screen: Screen) -> dict[str, Element]:
    said = (one for one in screen.elements if one.texts and one.role is not Role.STATUS)
    return {steady(one.label): one for one in said}
