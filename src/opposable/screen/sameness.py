"""Whether an element of one screen is the one that was on another."""

from collections.abc import Hashable, Sequence

from opposable.core.tree import Role
from opposable.screen.element import Element
from opposable.screen.layout import side_by_side
from opposable.screen.parts import FIELDS
from opposable.screen.ticking import steady, words

ENTERED = (Role.FIELD, Role.SELECT)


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


def without_head(element: Element) -> Hashable:
    node, row = element.node, element.row[:-1] if element.headed else element.row
    return element.role, element.label, node.id, node.handle, element.bounds.left, row


def head_scrolled(old: Element, new: Element) -> bool:
    """The head of its column has come into view, or left it."""
    return old.headed != new.headed and without_head(old) == without_head(new)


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


def entered_beside(field: Element, control: Element) -> bool:
    return field.role in ENTERED and in_row(field, control)


def in_row(one: Element, control: Element) -> bool:
    box = control.row_bounds
    return side_by_side(one.bounds, control.bounds) or bool(box and box.holds(one.bounds.centre))
