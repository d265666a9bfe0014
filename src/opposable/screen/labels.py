"""Finds the one element that a label means."""

from rapidfuzz import fuzz

from opposable.core.errors import NotFound, Refused
from opposable.core.tree import Role
from opposable.screen.element import Element, Screen
from opposable.screen.listing import describe


def match_label(
    screen: Screen, label: str, within: str | None = None, prefer: frozenset[Role] = frozenset()
) -> Element:
    found = [e for e in screen.elements if label.lower() in map(str.lower, (e.label, *e.texts))]
    found = [e for e in found if e.role in prefer] or [e for e in found if e.control] or found
    if not found:
        raise NotFound(f"Nothing on the screen reads {label!r}.", "Look again.")
    if len(found) > 1:
        raise Refused(f"{label!r} could be " + "; ".join(map(describe, found)), "Use a number.")
    return found[0]


def nearest(screen: Screen, label: str, limit: int = 3) -> list[Element]:
    return sorted(screen.elements, key=lambda e: -fuzz.ratio(e.label, label))[:limit]
