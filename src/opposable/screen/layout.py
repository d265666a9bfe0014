"""Lays a tree out flat, with what shows of each node and what lies in front of it."""

from collections import deque
from collections.abc import Iterator

from opposable.core.geometry import Rect
from opposable.core.tree import Node, Role, Tree

_FLOATING = frozenset({Role.DIALOG, Role.MENU, Role.KEYBOARD})
_BOUNDLESS = Rect(-(2**31), -(2**31), 2**31, 2**31)
_MOST_LEVELS = 40  # between a part and its row or table


class Spot:
    """A node in its place. It holds the spots from `index + 1` up to `end`."""

    __slots__ = ("box", "children", "end", "index", "node", "parent", "plane", "shown")

    def __init__(self, node: Node, parent: "Spot | None", index: int, clip: Rect) -> None:
        self.node = node
        self.parent = parent
        self.children: list[Spot] = []
        self.index = index
        self.end = index + 1
        box = node.bounds
        left, top, right, bottom = box
        if left < clip[0] or top < clip[1] or right > clip[2] or bottom > clip[3]:
            left, top, right, bottom = box = box.clip(clip)
        self.box = box
        self.shown = right > left and bottom > top
        # The window or pop-up that it is drawn on.
        self.plane: Spot = parent.plane if parent and node.role not in _FLOATING else self

    def holds(self, other: "Spot") -> bool:
        return self.index <= other.index < self.end

    def lineage(self) -> Iterator["Spot"]:
        """What holds it on its plane, nearest first."""
        spot = self
        for _ in range(_MOST_LEVELS):
            if spot.parent is None or spot.plane is spot:
                return
            spot = spot.parent
            yield spot

    def apart_from(self, other: "Spot") -> "Spot":
        """The most that holds this spot and not the other."""
        spot = self
        while spot.parent and not spot.parent.holds(other):
            spot = spot.parent
        return spot


class Layout:
    """With `unclipped`, every node counts as shown, wherever it lies."""

    def __init__(self, tree: Tree, unclipped: bool = False) -> None:
        self.screen = Rect(0, 0, *tree.size)
        self.spots = _flatten(tree, _BOUNDLESS if unclipped else self.screen, unclipped)
        self.planes = [spot for spot in self.spots if spot.plane is spot and spot.shown]
        dialogs = [plane for plane in self.planes if plane.node.role is Role.DIALOG]
        open_dialogs = [one for one in dialogs if not one.node.covered] or dialogs
        self.dialog = open_dialogs[-1] if open_dialogs else None
        if self.dialog:
            self._hide_behind(self.dialog)

    def _hide_behind(self, dialog: Spot) -> None:
        window = dialog
        while window.parent:
            window = window.parent
        # Where the platform tests what is on top, a toast above the backdrop can be told.
        tested = any(spot.node.covered for spot in self.spots[window.index : window.end])
        for spot in self.spots[: window.end]:
            plane, node = spot.plane, spot.node
            worded = (node.text or node.clickable) and not spot.children
            if tested and worded and not node.covered and spot.index >= dialog.end:
                continue
            # A page puts the pop-ups that a dialog opens at its end, outside the dialog.
            popup = plane.node.role is Role.MENU and plane.index > dialog.index
            if not (dialog.holds(spot) or popup or plane.node.role is Role.KEYBOARD):
                spot.shown = False
        self.planes = [plane for plane in self.planes if plane.shown]


_recent: deque[tuple[Tree, Layout]] = deque(maxlen=8)


def layout_of(tree: Tree) -> Layout:
    """A step lays one tree out to list it, and wants the same again to write its selectors."""
    for known, layout in _recent.copy():  # each device's thread adds to it
        if known is tree:
            return layout
    _recent.append((tree, layout := Layout(tree)))
    return layout


def _flatten(tree: Tree, screen: Rect, unclipped: bool) -> list[Spot]:
    spots: list[Spot] = []
    stack: list[tuple[Node, Spot | None, Rect]] = [(w, None, screen) for w in tree.windows[::-1]]
    while stack:
        node, parent, clip = stack.pop()
        if node.role in _FLOATING:
            clip = screen
        spot = Spot(node, parent, len(spots), clip)
        spots.append(spot)
        if parent:
            parent.children.append(spot)
        if unclipped and node.role not in _FLOATING:
            spot.shown = True
        if node.children and node.role is not Role.KEYBOARD:
            # Only scrollers clip: on the web, children overflow even a parent with no size.
            if node.scrollable and not unclipped and not node.bounds.empty:
                clip = spot.box
            stack.extend([(child, spot, clip) for child in node.children[::-1]])
    for spot in reversed(spots):
        if spot.children:
            spot.end = spot.children[-1].end
    return spots


def side_by_side(one: Rect, other: Rect) -> bool:
    """Whether the two stand on one line of the screen."""
    shared = min(one.bottom, other.bottom) - max(one.top, other.top)
    return 2 * shared > min(one.height, other.height)


def in_column(one: Rect, other: Rect) -> bool:
    """Whether one stands over the other."""
    shared = min(one.right, other.right) - max(one.left, other.left)
    return 2 * shared > min(one.width, other.width)
