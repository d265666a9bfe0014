"""Whether an element of one screen is the one that was on another."""

import re
from collections.abc import Hashable, Sequence
from itertools import takewhile

from opposable.core.tree import Role
from opposable.screen.element import Element, Screen
from opposable.screen.layout import side_by_side
from opposable.screen.parts import FIELDS
from opposable.screen.ticking import could_tick, outline, shape, steady, words

_ENTERED = (Role.FIELD, Role.SELECT)


def identity(element: Element) -> Hashable:
    return element.role, element.label, element.node.id, element.row


def among_peers(element: Element) -> bool:
    """A day's row in a calendar is other days, which don't tell whose day it is."""
    return bool(element.row) and all(map(str.isdigit, words(element)))


def beginning(element: Element) -> Hashable:
    """What a row shows first as it scrolls up into view."""
    return element.role, element.node.id, element.node.handle, element.texts[:1], element.row[:1]


def shows_more(old: Element, new: Element) -> bool:
    """A row that the edge of its list cut off has come further into view."""
    was, now = (one.row_bounds or one.bounds for one in (old, new))
    return (
        was.height < now.height
        and bool(old.row or (old.texts and old.texts != new.texts))
        and new.texts[: len(old.texts)] == old.texts
        and new.row[: len(old.row)] == old.row
    )


def lost_its_hint(old: Element, new: Element) -> bool:
    """A field that only its hint named has been typed in."""
    return (
        old.role in FIELDS
        and not old.value
        and bool(new.value)
        and not new.texts
        and "focused" in new.states
        and (old.role, old.node.id, old.row) == (new.role, new.node.id, new.row)
    )


def named_by_its_row(element: Element, elements: Sequence[Element]) -> bool:
    """A list's fields share one id, and a field with no name takes its row's text for one."""
    if element.role not in FIELDS or not element.node.id:
        return False
    labels = [one.label for one in elements if one.node.id == element.node.id]
    return len(labels) > 1 and labels.count(element.label) == 1


def other_record(old: Element, new: Element) -> bool:
    """Whether their rows disagree. Either may be cut off, and say less than the other."""
    was, now = (set(map(steady, one.row)) for one in (old, new))
    return not (was <= now or now <= was)


def replaced(
    known: Screen, was: Element, screen: Screen, element: Element, again: bool = False
) -> bool:
    """Whether a number may no longer mean what it did on the screen that a client knows.

    The next page's "Continue" is in every way like this page's: only what is around it differs.
    `again` says that it has just been refused, so fields that have changed once more are read-outs.
    """
    if not _continues(was, element):
        return True  # the number has rested, and gone to another
    if _other_entries(known, was, screen, element, again):
        return True
    if element.row and not among_peers(element):
        return False
    beside = _level_with(was, known)
    doubts = (
        beside and not beside & _level_with(element, screen),  # a lone row, in no list
        _page(known) != _page(screen),
        _sliver(was, known) and _numbers(known) != _numbers(screen),
        _retitled(_headings(known, was), _headings(screen, element)),
        _retitled(_titles(known), _titles(screen)),
        not again and _refilled(_entries(known), _entries(screen)),
    )
    kept = bool(was.node.handle) and was.node.handle == element.node.handle
    return any(doubts) or (not kept and reworded(known, screen))


def reworded(known: Screen, screen: Screen) -> bool:
    """Most of the text has given way to other text."""
    old, new = ({shape(one.label) for one in _plain(end)} for end in (known, screen))
    return 2 * len(old & new) < len(old) and bool(new - old)


def _continues(old: Element, new: Element) -> bool:
    if outline(old) == outline(new):
        pairs = zip(words(old), words(new), strict=True)
        return all(one == other or could_tick(one, other) for one, other in pairs)
    grown = old.texts[:1] == new.texts[:1] and new.row[: len(old.row)] == old.row
    return (old.role, old.node.id) == (new.role, new.node.id) and (grown or old.role in FIELDS)


def _other_entries(
    known: Screen, was: Element, screen: Screen, element: Element, again: bool
) -> bool:
    """Whether the row's fields hold something else. They may be all that names its record."""
    said = was.role, was.texts, was.row
    twin = sum(one.control and (one.role, one.texts, one.row) == said for one in known.elements) > 1
    if not (twin or was.row) and (again or was.role in FIELDS):
        return False
    old, new = _entries(known, was, twin), _entries(screen, element, twin)
    return list(map(shape, old)) != list(map(shape, new)) if again else old != new


def _entries(screen: Screen, beside: Element | None = None, ticks: bool = False) -> list[str]:
    """What the fields and drop-downs hold: all, or those of one element's row."""
    return [
        one.value or "checked"
        for one in screen.elements
        if ((one.value and one.role in _ENTERED) or (ticks and "checked" in one.states))
        and (
            beside is None
            or side_by_side(one.bounds, beside.bounds)
            or (beside.row_bounds and beside.row_bounds.holds(one.bounds.centre))
        )
    ]


def _refilled(old: list[str], new: list[str]) -> bool:
    """A form shows another record. One field that changes may be a log or a display."""
    gone, come = set(old) - set(new), set(new) - set(old)
    return min(len(gone), len(come)) > 1 and 2 * len(gone) > len(old)


def _page(screen: Screen) -> str:
    # A query may follow the scrolling or a map, and a title may count unread mail.
    app = screen.tree.app
    return re.split("[?#]", app.url)[0] or shape(app.title).strip("() *")


def _sliver(element: Element, screen: Screen) -> bool:
    """The edge of a list has cut off whatever would tell it from the next one."""
    twins = sum(one.control and one.label == element.label for one in screen.elements)
    box = element.bounds
    return (twins > 1 or not element.texts) and any(
        one is not element
        and one.node.scrollable
        and one.bounds.holds(box.centre)
        and (one.bounds.top == box.top or one.bounds.bottom == box.bottom)
        for one in screen.elements
    )


def _numbers(screen: Screen) -> list[int]:
    return [one.number for one in screen.elements if one.number]


def _plain(screen: Screen) -> list[Element]:
    return [one for one in screen.elements if not one.control and one.role is not Role.STATUS]


def _headings(screen: Screen, element: Element) -> list[str]:
    """Those before it, nearest first."""
    before = takewhile(lambda one: one is not element, screen.elements)
    return [steady(one.label) for one in before if one.role is Role.HEADING][::-1]


def _titles(screen: Screen) -> list[str]:
    titles = (one for one in _plain(screen) if one.node.id.lower().endswith("title"))
    return [steady(one.label) for one in titles if not one.row_bounds]


def _retitled(old: list[str], new: list[str]) -> bool:
    """The first has given way to another, and was not just pushed along by it."""
    return bool(old and new) and old[0] not in new and new[0] not in old


def _level_with(element: Element, screen: Screen) -> set[str]:
    return {
        steady(one.label)
        for one in screen.elements
        if not one.control and one.point and side_by_side(one.bounds, element.bounds)
    }
