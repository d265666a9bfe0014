"""Finds the element that a flow's selector means, and writes selectors for an element."""

import json
import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import msgspec
from msgspec.structs import replace

from opposable.core.geometry import Point
from opposable.core.selector import Selector, literal
from opposable.core.tree import Node, Role, Tree
from opposable.screen.element import Element, Screen
from opposable.screen.layout import Layout, Spot, layout_of
from opposable.screen.matching import matches, reads, share
from opposable.screen.words import id_words, readable, short_id

_LEAST_SHOWN = 0.1  # of a node, for Maestro to count it as visible
_LONGEST = 80  # characters of a text that a written selector spells out
_MOST_WRITTEN = 2
_ROW_DEPTH = 4
_TYPED = (Role.FIELD, Role.PASSWORD)


class _Scene:
    """A screen, laid out once for all the selectors of a step."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.layout = layout_of(screen.tree)
        self.elements = {id(element.node): element for element in screen.elements}
        self.front = self._visible([spot for spot in self.layout.spots if spot.shown])

    def find(self, selector: Selector) -> list[Spot]:
        """What can be touched comes first; the rest is tried only if none of that matches."""
        found = matches(selector, self.front, self.layout.screen)
        for spots in () if found else self._further:
            found = found or matches(selector, spots, self.layout.screen)
        if not found and selector.index is None and self._surveyed:
            return matches(selector, self.layout.spots, self.layout.screen)
        return found

    @cached_property
    def _surveyed(self) -> bool:
        return any("offscreen" in element.states for element in self.screen.elements)

    @cached_property
    def _further(self) -> list[list[Spot]]:
        """The keyboard's keys, and the page behind a dialog that is drawn in it."""
        layout, size = self.layout, self.screen.tree.size
        keys = [
            self._visible(Layout(Tree(plane.node.children, size)).spots)
            for plane in layout.planes
            if plane.node.role is Role.KEYBOARD
        ]
        if not (layout.dialog and layout.dialog.parent):
            return keys
        window = _lineage(layout.dialog)[-1]
        page = layout.spots[window.index : window.end]
        return [*keys, self._visible([spot for spot in page if not spot.box.empty])]

    def _visible(self, spots: list[Spot]) -> list[Spot]:
        """With all that holds them, whatever its own size."""
        screen = self.layout.screen
        kept: set[Spot] = set()
        for spot in spots:
            if spot.box is spot.node.bounds or share(spot, screen) >= _LEAST_SHOWN:
                kept.add(spot)
                while (parent := spot.parent) and parent not in kept:
                    kept.add(spot := parent)
        return sorted(kept, key=lambda spot: spot.index)

    def element(self, spot: Spot) -> Element:
        node = spot.node
        if listed := self.elements.get(id(node)):
            return listed
        point = self._point(spot)
        for parent in _lineage(spot)[1:]:
            owner = self.elements.get(id(parent.node))
            small = 2 * parent.box.area < self.layout.screen.area
            if owner and owner.control and small and not parent.node.scrollable:
                point = owner.point and (point or owner.point)
                return replace(owner, bounds=spot.box, point=point)
        texts = tuple(islice((text for one in node.walk() for text in _texts(one)), 1))
        label = texts[0] if texts else short_id(node.id)
        states = ("offscreen",) * spot.box.empty + ("disabled",) * node.disabled
        return Element(node.role, label, spot.box, node, point, states=states, texts=texts)

    def _point(self, spot: Spot) -> Point | None:
        centre, planes = spot.box.centre, self.layout.planes
        if not spot.shown or spot.node.covered:
            return None
        if spot.plane not in planes:  # a key
            return centre
        for plane in planes:
            later = plane.index > spot.plane.index and plane.node.role in (Role.DIALOG, Role.MENU)
            over = later or (plane.node.role is Role.KEYBOARD and plane is not spot)
            if over and plane.box.holds(centre):
                return None
        return centre


_scenes: deque[_Scene] = deque(maxlen=8)


def _scene(screen: Screen) -> _Scene:
    for scene in _scenes.copy():  # each device's thread adds to it
        if scene.screen is screen:
            return scene
    _scenes.append(scene := _Scene(screen))
    return scene


def select(screen: Screen, selector: Selector) -> Element | None:
    """The element that Maestro would choose. It need not be one of `screen.elements`."""
    scene = _scene(screen)
    return next(map(scene.element, scene.find(selector)), None)


def select_node(screen: Screen, selector: Selector) -> Node | None:
    """The very node that matches, where `select` gives the control that it is part of."""
    return next((spot.node for spot in _scene(screen).find(selector)), None)


def says(selector: Selector, text: str) -> bool:
    """Whether a text with no place in the tree, such as a toast, is all that is asked for."""
    pattern = selector.text
    return pattern is not None and selector == Selector(text=pattern) and reads(pattern, text)


def sought_text(selector: Selector) -> str:
    """Its words without their pattern, for finding near misses."""
    return re.sub(r"\.[*+]|\\(?=\W)", "", selector.text or selector.id or "")


def describe_selector(selector: Selector) -> str:
    written = msgspec.to_builtins(selector)
    return _describe(written).removeprefix("{").removesuffix("}")


def _describe(written: object) -> str:
    if isinstance(written, tuple | list):
        return f"[{', '.join(map(_describe, written))}]"
    if isinstance(written, str):
        return json.dumps(written, ensure_ascii=False).replace("\\\\", "\\")
    if not isinstance(written, dict):
        return str(written).lower()
    fields = {name: value for name, value in written.items() if name not in ("handles", "percent")}
    if list(fields) == ["text"]:
        return _describe(fields["text"])
    return "{" + ", ".join(f"{name}: {_describe(value)}" for name, value in fields.items()) + "}"


def selectors_for(screen: Screen, element: Element) -> tuple[Selector, ...]:
    """Selectors that pick just this element, steadiest first."""
    scene = _scene(screen)
    spot = next((one for one in scene.layout.spots if one.node is element.node), None)
    if spot is None:
        return ()

    def is_it(one: Spot) -> bool:
        return one is spot or (spot.holds(one) and scene.element(one).node is spot.node)

    def picks(selector: Selector) -> bool:
        found = scene.find(selector)
        # "Below the caption" fits all that follows it, and means the first.
        by_place = selector.below or selector.right_of
        return bool(found) and all(map(is_it, found[:1] if by_place else found))

    unique = tuple(islice(filter(picks, _candidates(scene, spot, element)), _MOST_WRITTEN))
    for base in () if unique else _names(element):
        found = scene.find(base)
        if found and is_it(found[0]) and sum(one.node.clickable for one in found) == 1:
            return (base,)  # its twins are headings, and what is clickable comes first
        found.sort(key=lambda one: (one.node.bounds.top, one.node.bounds.left))
        for index, one in enumerate(found):
            if is_it(one):
                return (replace(base, index=index),)
    return unique


def text_pattern(text: str) -> str:
    return literal(text) if len(text) <= _LONGEST else f"{literal(text[:_LONGEST])}.*"


def _names(element: Element) -> list[Selector]:
    """An id outlives rewording, unless a framework made it up or it counts rows."""
    name = short_id(element.node.id)
    texts = [Selector(text=text_pattern(text)) for text in element.texts[:2]]
    if not name:
        return texts
    steady = id_words(name) and not (element.row or re.search(r"\d", name))
    named = Selector(id=literal(name))
    return [named, *texts] if steady else [*texts, named]


def _candidates(scene: _Scene, spot: Spot, element: Element) -> Iterator[Selector]:
    names = _names(element)
    # In a row, an id that is no twin's may only count places: the row's own text is steadier.
    yield from (name for name in names if name.text or not element.row)
    for row in _rows(scene, spot, element):
        yield from (replace(name, child_of=row) for name in names)
    yield from (name for name in names if name.id and element.row)
    if element.node.id and element.texts:
        yield Selector(text=text_pattern(element.texts[0]), id=literal(short_id(element.node.id)))
    if element.label and (element.role in _TYPED or not element.texts):
        caption = Selector(text=text_pattern(element.label))
        if len(scene.find(caption)) == 1:
            yield from (Selector(below=caption), Selector(right_of=caption))


def _rows(scene: _Scene, spot: Spot, element: Element) -> Iterator[Selector]:
    """What holds it, named by a text in there that nothing else on the screen has."""
    holders = _lineage(spot)[1:]
    for text in element.row[:2]:
        row = Selector(text=text_pattern(text))
        found = scene.find(row)
        for parent in _lineage(found[0])[1 : 1 + _ROW_DEPTH] if len(found) == 1 else ():
            row = Selector(contains_child=row)
            if parent in holders:
                yield row
                return


def _lineage(spot: Spot) -> list[Spot]:
    line = [spot]
    while parent := line[-1].parent:
        line.append(parent)
    return line


def _texts(node: Node) -> Iterator[str]:
    return filter(None, map(readable, (node.text, node.description, node.hint)))
