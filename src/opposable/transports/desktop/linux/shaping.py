"""Turns what a walk found into nodes, evening out the ways of GTK 3, GTK 4 and Qt."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

from msgspec.structs import replace

from opposable.core.geometry import Rect
from opposable.core.tree import Node, Role
from opposable.transports.desktop.backend import TEXT_AREA, hide_password, union
from opposable.transports.desktop.linux.atspi import Accessible, Kind, State
from opposable.transports.desktop.linux.walk import FIELDS, MENUS, TABLES, TOOLKIT_CLASS

_KINDS = {
    Role.BUTTON: (
        *(Kind.PUSH_BUTTON, Kind.PUSH_BUTTON_MENU, Kind.TOGGLE_BUTTON),
        *(Kind.TABLE_COLUMN_HEADER, Kind.COLUMN_HEADER),
    ),
    Role.CANVAS: (Kind.CANVAS, Kind.DRAWING_AREA),
    Role.CELL: (Kind.TABLE_CELL, Kind.TABLE_ROW_HEADER, Kind.ROW_HEADER),
    Role.CHECKBOX: (Kind.CHECK_BOX, Kind.CHECK_MENU_ITEM),
    Role.FIELD: (Kind.TEXT, Kind.ENTRY, Kind.SPIN_BUTTON, Kind.TERMINAL),
    Role.HEADING: (Kind.HEADING,),
    Role.IMAGE: (Kind.ICON, Kind.IMAGE),
    Role.ITEM: (Kind.MENU, Kind.MENU_ITEM, Kind.TREE_ITEM),
    Role.LINK: (Kind.LINK,),
    Role.LIST: (*TABLES, Kind.LIST_BOX),
    Role.PASSWORD: (Kind.PASSWORD_TEXT,),
    Role.PROGRESS: (Kind.PROGRESS_BAR, Kind.LEVEL_BAR),
    Role.RADIO: (Kind.RADIO_BUTTON, Kind.RADIO_MENU_ITEM),
    Role.ROW: (Kind.LIST_ITEM, Kind.TABLE_ROW),
    Role.SELECT: (Kind.COMBO_BOX,),
    Role.SLIDER: (Kind.SLIDER, Kind.DIAL),
    Role.SWITCH: (Kind.SWITCH,),
    Role.TAB: (Kind.PAGE_TAB,),
    Role.TEXT: (
        *(Kind.LABEL, Kind.STATIC, Kind.PARAGRAPH, Kind.CAPTION),
        *(Kind.STATUS_BAR, Kind.TOOL_TIP, Kind.NOTIFICATION),
    ),
}
_ROLES = {kind: role for role, kinds in _KINDS.items() for kind in kinds}
_TOGGLES = (Role.CHECKBOX, Role.RADIO, Role.SWITCH)
_INERT = (Role.GROUP, Role.TEXT, Role.IMAGE, Role.HEADING, Role.LIST, Role.CANVAS, Role.PROGRESS)
_SELF_SCROLLING = ([Role.FIELD], [Role.LIST], [Role.TEXT])
_CLASS_NAME = re.compile(r"(?:[A-Z][a-z]+){2,}")


class Shaper:
    def __init__(
        self, place: Callable[[Rect], Rect], gtk4: bool, floating: Sequence[Rect] = ()
    ) -> None:
        """`place` takes the app's coordinates to the screen's, where its pop-ups are `floating`."""
        self._floating = floating
        self.popups: list[Node] = []  # open menus, which are windows of their own
        self._place = place
        self._gtk4 = gtk4

    def contents(self, item: Accessible) -> tuple[Node, ...]:
        nodes: list[Node] = []
        for child in item.children:
            dropped = item.kind is Kind.COMBO_BOX and child.kind is Kind.LIST
            if dropped or (self._gtk4 and self._is_popover(child, item)):
                self.popup(child)
            else:
                nodes += self._shape(child)
        if item.kind in TABLES:
            nodes = _in_rows(nodes)
        return _in_reading_order(nodes)

    def popup(self, item: Accessible) -> None:
        position = len(self.popups)  # behind its own submenus
        if children := self.contents(item):
            bounds = union([child.bounds for child in children])
            menu = Node(Role.MENU, bounds, scrollable=bool(item.beyond), beyond=item.beyond)
            self.popups.insert(position, replace(menu, children=children))

    def _is_popover(self, item: Accessible, parent: Accessible) -> bool:
        """GTK 4 hangs one, as a plain group, on the widget that it points at."""
        if not (item.box and parent.box) or parent.box.holds(item.box.centre):
            return False
        return any(box.holds(self._place(item.box).centre) for box in self._floating)

    def _shape(self, item: Accessible) -> Sequence[Node]:
        if item.kind is Kind.SCROLL_BAR:
            return ()
        if item.kind in MENUS or (item.kind is Kind.PANEL and item.has(State.MODAL)):
            self.popup(item)
            is_title = item.kind is Kind.MENU and item.has(State.SELECTABLE)
            return [self._node(item, item.box, ())] if is_title and item.box else ()
        children = self.contents(item)
        if item.box is None:
            return children
        if item.kind is Kind.PAGE_TAB:  # GTK 3 puts a page inside its tab
            tab = self._place(item.box)
            page = [child for child in children if not tab.holds(child.bounds.centre)]
            own = tuple(child for child in children if child not in page)
            return [self._node(item, item.box, own), *page]
        node = self._node(item, item.box, children)
        if node.role is Role.GROUP and not (node.text or node.scrollable) and len(children) <= 1:
            return children
        if node.role is Role.BUTTON and [child.role for child in children] == [Role.BUTTON]:
            return [replace(children[0], description=node.description)]  # GTK 4's menu button
        return [node]

    def _node(self, item: Accessible, box: Rect, children: tuple[Node, ...]) -> Node:
        role = _ROLES.get(item.kind, Role.GROUP)
        text, value = self._name(item, role), item.text
        description = item.description.strip()
        if item.kind not in FIELDS and role not in (Role.SELECT, Role.SLIDER, Role.PROGRESS):
            value = None
            if not any(child.role is Role.TEXT for child in children):
                text = text or (item.text or "").replace("\ufffc", "").strip()
        elif item.kind is Kind.TEXT and not (item.has(State.EDITABLE) or item.has(State.FOCUSABLE)):
            role, text, value = Role.TEXT, value or text, None
        if item.kind is Kind.TOGGLE_BUTTON and not (text or "Image" in item.interfaces):
            role = Role.SWITCH
        if role in (Role.GROUP, Role.LIST) or (role is Role.ROW and children):
            description = ""
            if role is Role.GROUP and item.name and item.children:
                text = ""  # a container's name is not on the screen; a frame's title is its label
        on = item.has(State.CHECKED) or item.has(State.PRESSED)
        many_lines = item.kind in (Kind.TEXT, Kind.ENTRY) and item.has(State.MULTI_LINE)
        focused = item.has(State.FOCUSED) and role not in _INERT
        selected = item.has(State.SELECTED) and role not in _INERT
        node = Node(
            role,
            self._place(box),
            text=text,
            description="" if description == text else description,
            hint=item.hint,
            id=item.id,
            kind=TEXT_AREA if many_lines else item.kind.name.lower(),
            value=value,
            clickable=role in (Role.ROW, Role.CELL) and item.has(State.SELECTABLE),
            disabled=role not in _INERT and not _usable(item),
            focused=focused and role is not Role.TAB,
            selected=selected or (focused and role is Role.TAB),  # Qt's word for the current tab
            checked=on if role in _TOGGLES else on or None,
            expanded=item.has(State.EXPANDED) if item.has(State.EXPANDABLE) else None,
            scrollable=bool(scroll_bars(item)) or bool(item.beyond),
            beyond=item.beyond,
            handle=item.handle,
            children=children,
        )
        if node.scrollable and role is Role.GROUP and [c.role for c in children] in _SELF_SCROLLING:
            return replace(
                children[0], scrollable=True, bounds=children[0].bounds.clip(node.bounds)
            )
        return hide_password(node) if self._gtk4 else node

    def _name(self, item: Accessible, role: Role) -> str:
        name = item.name.strip()
        if not self._gtk4 or role is Role.TEXT:
            return name
        # GTK 4.8 falls back on a widget's class, and says a button's label twice.
        if TOOLKIT_CLASS.fullmatch(name) or (role in _INERT and _CLASS_NAME.fullmatch(name)):
            return ""
        words = name.split()
        half = len(words) // 2
        return (
            " ".join(words[:half])
            if role is not Role.FIELD and words[:half] == words[half:]
            else name
        )


def scroll_bars(item: Accessible) -> list[Accessible]:
    """Those that move `item`'s content. Qt wraps each in a container of its own size."""
    inner = [child.children[0] if _wraps_bar(child) else child for child in item.children]
    bars = [child for child in inner if child.kind is Kind.SCROLL_BAR and child.box]
    return [] if _wraps_bar(item) else bars


def _wraps_bar(item: Accessible) -> bool:
    inner = item.children
    return len(inner) == 1 and inner[0].kind is Kind.SCROLL_BAR and inner[0].box == item.box


def _usable(item: Accessible) -> bool:
    """GTK 3 gives a tab neither state."""
    return item.has(State.SENSITIVE) or item.has(State.ENABLED) or item.kind is Kind.PAGE_TAB


def _in_rows(nodes: list[Node]) -> list[Node]:
    """Toolkits list a table's cells flat. A person picks a row, so that is the control."""
    rows: list[Node] = []
    for top, run in groupby(nodes, lambda n: n.bounds.top if n.role is Role.CELL else None):
        cells = list(run)
        if top is None:
            rows += cells
            continue
        shown = [part for cell in cells for part in _cell_parts(cell)]
        row = Node(
            Role.ROW,
            union([cell.bounds for cell in cells]),
            clickable=any(cell.clickable for cell in cells),
            disabled=all(cell.disabled for cell in cells),
            selected=any(cell.selected for cell in cells),
            expanded=cells[0].expanded,
            handle=f"row {cells[0].handle}",
            children=tuple(shown),
        )
        rows.append(row)
    return rows


def _cell_parts(cell: Node) -> list[Node]:
    if cell.children:
        parts = [part for child in cell.children for part in _cell_parts(child)]
        return list({(part.text, part.bounds): part for part in parts}.values())
    if cell.role is not Role.CELL:
        return [cell]
    plain = replace(cell, clickable=False, selected=False, focused=False, expanded=None)
    return [plain] if cell.text or cell.checked is not None else []


def _in_reading_order(nodes: list[Node]) -> tuple[Node, ...]:
    """Toolkits list children as they were added. Overlapping ones keep that order: their depth."""
    lines: list[list[Node]] = []
    for node in sorted(nodes, key=lambda node: node.bounds.top):
        first = lines[-1][0].bounds if lines else None
        if first and node.bounds.top < min(first.centre.y, first.top + node.bounds.height):
            lines[-1].append(node)
        else:
            lines.append([node])
    ordered = [node for line in lines for node in sorted(line, key=lambda node: node.bounds.left)]
    overlap = any(a.bounds.holds(b.bounds.centre) for a, b in pairwise(ordered))
    return tuple(nodes if overlap else ordered)
