"""What a step's target looked like and what the step brought about: all that an export needs."""

import heapq
import math

from msgspec.structs import replace

from opposable.core.records import Traits
from opposable.core.tree import Role
from opposable.device.aiming import Aim
from opposable.device.lookup import by_number
from opposable.screen.element import Element, Screen
from opposable.screen.selecting import selectors_for

MOST_TEXTS = 80
MOST_OTHERS = 40


def traits_of(screen: Screen, aim: Aim | None) -> Traits | None:
    element = aim and aim.element
    if not element:
        return None
    others = heapq.nsmallest(
        MOST_OTHERS,
        (one for one in screen.elements if one.control and one.node is not element.node),
        key=lambda one: math.dist(one.bounds[:2], element.bounds[:2]),
    )
    return Traits(
        element.role,
        element.label,
        element.bounds.scaled(1 / screen.scale),
        next(iter(element.texts), ""),
        element.node.id,
        element.node.kind,
        " · ".join(element.row),
        selectors_for(screen, element),
        filled=len(element.value or ""),
        others=tuple(dict.fromkeys(one.label for one in others)),
    )


def with_outcome(traits: Traits | None, aim: Aim | None, after: Screen) -> Traits | None:
    was = aim.element if aim else None
    now = by_number(after, was.number) if was else None
    if traits and was and now and ("checked" in was.states) != ("checked" in now.states):
        return replace(traits, checked="checked" in now.states)
    return traits


def only_in(screen: Screen, other: Screen, values: bool) -> tuple[tuple[str, ...], int]:
    """The texts, most telling first, and how many of them are not controls'."""

    def texts(element: Element) -> tuple[str, ...]:
        if element.role in (Role.STATUS, Role.PROGRESS):
            return ()
        shown = values and element.role is not Role.PASSWORD and element.value
        return (*element.texts, shown) if shown else element.texts

    others = {text for element in other.elements for text in texts(element)}
    fresh: dict[str, bool] = {}
    for element in sorted(screen.elements, key=lambda e: (e.control, e.role is not Role.HEADING)):
        for text in texts(element):
            if text not in others and len(fresh) < MOST_TEXTS:
                fresh.setdefault(text, not element.control)
    return tuple(fresh), sum(fresh.values())
