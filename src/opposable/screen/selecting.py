"""Matches a flow's selectors against the whole tree."""

import re

from opposable.core.selector import Selector
from opposable.screen.element import Element, Screen


def select(screen: Screen, selector: Selector) -> Element | None:
    """The element that Maestro would choose. It need not be one of `screen.elements`."""
    found = [
        element
        for element in screen.elements
        if selector.text is None or re.fullmatch(selector.text, element.label, re.I | re.S)
        if selector.id is None or re.fullmatch(selector.id, element.node.id, re.I)
    ]
    return next(iter(found[selector.index or 0 :]), None)


def describe_selector(selector: Selector) -> str:
    return selector.text or selector.id or ""


def selectors_for(screen: Screen, element: Element) -> tuple[Selector, ...]:
    """Selectors that pick just this element, steadiest first."""
    selector = Selector(text=re.escape(element.label))
    return (selector,) if select(screen, selector) is element else ()
