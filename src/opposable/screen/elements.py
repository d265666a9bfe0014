"""Flattens a tree into the texts and controls that a person would see."""

from opposable.core.geometry import Rect
from opposable.core.tree import Node, Role, Tree
from opposable.screen.element import Element, Screen

_CONTROLS = frozenset(list(Role)[list(Role).index(Role.BUTTON) :])


def read_screen(tree: Tree, everything: bool = False) -> Screen:
    found: list[Element] = []

    def visit(node: Node, clip: Rect, owned: bool) -> None:
        box = node.bounds.clip(clip)
        if node.role is Role.KEYBOARD or box.empty:
            return
        control = node.clickable or node.role in _CONTROLS or node.from_pixels
        parts = node.walk() if control else [node]
        texts = tuple(t for n in parts if (t := n.text or n.description or n.hint))
        if control or node.scrollable or (texts and not owned):
            flags = {
                "checked": node.checked,
                "unchecked": node.checked is False,
                "disabled": node.disabled,
                "focused": node.focused,
                "scrollable": node.scrollable,
            }
            label = " · ".join(texts) or node.id.rpartition("/")[2]
            states = tuple(name for name, on in flags.items() if on)
            numbered = control or node.scrollable
            found.append(
                Element(
                    node.role,
                    label,
                    box,
                    node,
                    box.centre,
                    numbered,
                    None,
                    node.value,
                    states,
                    texts,
                )
            )
        for child in node.children:
            visit(child, box if node.scrollable else clip, owned or control)

    for window in tree.windows:
        visit(window, Rect(0, 0, *tree.size), False)
    return Screen(tree, tuple(found), any(n.role is Role.DIALOG for n in tree.walk()))
