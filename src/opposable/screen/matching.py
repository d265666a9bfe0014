"""Maestro's rules for which nodes a selector means, and in what order (its Filters.kt)."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from opposable.core.errors import Refused
from opposable.core.geometry import Rect
from opposable.core.selector import Selector, literal
from opposable.core.tree import Node
from opposable.screen.layout import Spot
from opposable.screen.words import readable

_PATTERN_SECS = 1.0
_ONLY_TEXT = re.compile(r"(?:[^\\.^$*+?()\[\]{}|]|\\\W)*+")
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|$)|\\.", re.S)  # Java's \Q…\E
_TRAITS: dict[str, Callable[[Node], bool]] = {
    "text": lambda node: bool(node.text or node.value),
    "long-text": lambda node: len(node.value or node.text) > 200,
    "square": lambda node: abs(node.bounds.height - node.bounds.width) < 0.03 * node.bounds.height,
}
TRAITS = tuple(_TRAITS)
# Maestro compares only top left corners: (field, the edge, the way it must differ).
_SIDES = (("below", 1, 1), ("above", 1, -1), ("right_of", 0, 1), ("left_of", 0, -1))


def matches(selector: Selector, spots: Sequence[Spot], screen: Rect) -> list[Spot]:
    """The first is Maestro's choice. `spots` are in reading order."""
    if selector.child_of:
        parents = matches(selector.child_of, spots, screen)
        spots = [spot for spot in spots if parents[0].holds(spot)] if parents else []
    found = _deepest(selector, spots)
    for name, edge, way in _SIDES:
        if found and (other := getattr(selector, name)):
            edges = [way * spot.node.bounds[edge] for spot in matches(other, spots, screen)]
            limit = min(edges, default=None)
            found = [
                spot for spot in found if limit is not None and way * spot.node.bounds[edge] > limit
            ]
    if found and selector.contains_child:
        holders = {spot.parent for spot in matches(selector.contains_child, spots, screen)}
        found = [spot for spot in found if spot in holders]
    for descendant in selector.contains_descendants:
        ancestors = _ancestors(matches(descendant, spots, screen))
        found = [spot for spot in found if spot in ancestors]
    if selector.index is None:
        found.sort(key=lambda spot: not spot.node.clickable)
    else:
        found.sort(key=lambda spot: (spot.node.bounds.top, spot.node.bounds.left))
        found = [found[selector.index]] if -len(found) <= selector.index < len(found) else []
    if selector.percent:
        return [spot for spot in found[:1] if share(spot, screen) * 100 >= selector.percent]
    return found


def share(spot: Spot, screen: Rect) -> float:
    """How much of it is on the screen. Along an axis where it can't fit, all that can."""
    box = spot.node.bounds
    room = min(box.width, screen.width) * min(box.height, screen.height)
    return box.clip(screen).area / room if room > 0 else 0


@lru_cache(maxsize=512)
def reads(pattern: str, text: str) -> bool:
    """The whole text fits the pattern, or is the very pattern."""
    fits = _compiled(pattern)
    if fits(text):
        return True
    return any(form != text and fits(form) for form in (text.replace("\n", " "), readable(text)))


def _deepest(selector: Selector, spots: Sequence[Spot]) -> list[Spot]:
    """Those that pass the node's own tests, less any that holds another such."""
    tests = _tests(selector)
    found = list(spots)
    for test in tests:
        found = [spot for spot in found if test(spot.node)]
    if not tests:
        return found
    return [
        spot
        for spot, after in zip(found, [*found[1:], None], strict=False)
        if not (after and spot.holds(after))
    ]


def _tests(selector: Selector) -> list[Callable[[Node], object]]:
    tests: list[Callable[[Node], object]] = []
    if (name := selector.id) is not None:
        fits = _compiled(name)
        tests.append(lambda node: node.id and (fits(node.id) or fits(node.id.rpartition("/")[2])))
    if (text := selector.text) is not None:
        tests.append(
            lambda node: (
                (node.text and reads(text, node.text))
                or (node.value is not None and reads(text, node.value))
                or (node.hint and reads(text, node.hint))
                or (node.description and reads(text, node.description))
                or not (text or node.text or node.value)
            )
        )
    if selector.css is not None:
        handles = set(selector.handles)
        tests.append(lambda node: node.handle in handles)
    if selector.enabled is not None:
        tests.append(lambda node: node.disabled != selector.enabled)
    if selector.selected is not None:
        tests.append(lambda node: node.selected == selector.selected)
    if selector.checked is not None:
        tests.append(lambda node: bool(node.checked) == selector.checked)
    if selector.focused is not None:
        tests.append(lambda node: node.focused == selector.focused)
    if (width := selector.width) is not None:
        tests.append(lambda node: abs(node.bounds.width - width) <= selector.tolerance)
    if (height := selector.height) is not None:
        tests.append(lambda node: abs(node.bounds.height - height) <= selector.tolerance)
    return tests + [_TRAITS[trait] for trait in selector.traits]


def _ancestors(spots: list[Spot]) -> set[Spot]:
    found: set[Spot] = set()
    for spot in spots:
        while (parent := spot.parent) and parent not in found:
            found.add(spot := parent)
    return found


@lru_cache(maxsize=512)
def _compiled(pattern: str) -> Callable[[str], bool]:
    if _ONLY_TEXT.fullmatch(pattern):
        forms = (re.sub(r"\\(\W)", r"\1", pattern).lower(), pattern.lower())
        return lambda text: text.lower() in forms

    import regex  # unlike `re`, it has Java's \p{…} classes, and a time limit

    try:
        source = _QUOTED.sub(lambda part: part[0] if part[1] is None else literal(part[1]), pattern)
        compiled = regex.compile(source, regex.I | regex.S | regex.M)
    except (regex.error, RecursionError):
        return _compiled(literal(pattern))

    def fits(text: str) -> bool:
        try:
            return text == pattern or bool(compiled.fullmatch(text, timeout=_PATTERN_SECS))
        except TimeoutError:
            cause = f"The pattern {pattern[:80]!r} takes too long to match."
            raise Refused(cause, "Take out a repeat within a repeat.") from None

    return fits
