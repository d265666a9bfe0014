"""Picks an element out of one screen."""

from opposable.core.geometry import Point
from opposable.core.steps import Target
from opposable.core.tree import Role
from opposable.screen.element import Element, Screen
from opposable.screen.labels import match_label
from opposable.screen.parts import FIELDS
from opposable.screen.selecting import select


def by_number(screen: Screen, number: int | None) -> Element | None:
    return next((one for one in screen.elements if number and one.number == number), None)


def element_at(screen: Screen, point: Point) -> Element | None:
    under = [one for one in screen.elements if one.point and one.bounds.holds(point)]
    return min(under, key=lambda one: (not one.control, one.bounds.area), default=None)


def focused_field(screen: Screen) -> Element | None:
    """The field that has the focus."""
    return next((e for e in screen.elements if e.role in FIELDS and "focused" in e.states), None)


def lookup(screen: Screen, target: Target, prefer: frozenset[Role]) -> Element | None:
    if target.element:
        return by_number(screen, target.element)
    if target.selector:
        return select(screen, target.selector)
    return match_label(screen, target.label or "", target.within, prefer)
