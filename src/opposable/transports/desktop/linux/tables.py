"""Finds the cells of a table that are in view. Listing them all takes seconds in a big folder."""

import asyncio

from opposable.core.geometry import Point, Rect
from opposable.transports.desktop.linux.atspi import Accessible, Kind, box_of

MAX_CELLS = 5000  # that a search reads
_MAX_HIDDEN = 3  # rows or columns in a run that are stepped over one by one
_GAP = 8  # pixels from a cell's edge to well within the next
_HEADERS = (Kind.TABLE_COLUMN_HEADER, Kind.COLUMN_HEADER)


async def cells(table: Accessible, view: Rect, everything: bool) -> list[Accessible]:
    """Headers, then cells. A cell out of view comes with the box where it would be."""
    counts = table.get("Table", "NRows"), table.get("Table", "NColumns")
    rows, columns = [await count or 0 for count in counts]
    if rows * columns <= 1:
        return await table.list_children()
    seen = await _cell_in_view(table, view)
    down, across = await asyncio.gather(
        _span(table, view, seen, rows, down=True), _span(table, view, seen, columns, down=False)
    )
    if not down or not across:
        return await table.list_children() if rows * columns <= MAX_CELLS else []
    first, last = min(down), max(down)
    out_of_view = ((first, "above"), (rows - 1 - last, "below"))
    table.beyond = ", ".join(f"{count} rows {way}" for count, way in out_of_view if count)

    wanted = sorted(down)
    if everything:
        reach = MAX_CELLS // len(across)
        start = max(0, min(first - reach // 2, rows - reach))
        wanted = list(range(start, min(rows, start + reach)))
    headers = [table.call("Table", "GetColumnHeader", "i", index) for index in sorted(across)]
    places = [(r, c) for r in wanted for c in sorted(across)]
    replies = [table.call("Table", "GetAccessibleAt", "ii", *place) for place in places]
    found = [header for reply in headers if (header := table.other(await reply))]
    pitch = (down[last].top - down[first].top) // (last - first) if last > first else view.height
    for (r, c), reply in zip(places, replies, strict=True):
        if cell := table.other(await reply):
            if not first <= r <= last:
                top = view.bottom + (r - last - 1) * pitch
                if r < first:
                    top = view.top - (first - r) * pitch
                cell.box = Rect(across[c].left, top, across[c].right, top + pitch)
            found.append(cell)
    return found


def tuck_under_headers(table: Accessible) -> None:
    """A row slides beneath the headers, where a click would sort the table."""
    heads = [one.box for one in table.children if one.kind in _HEADERS and one.box]
    if not (heads and table.box):
        return
    top, edge = table.box.top, max(box.bottom for box in heads)
    for cell in table.children:
        box = cell.box
        if box and cell.kind not in _HEADERS and top < box.bottom and box.top < edge:
            hidden = box.bottom <= edge
            cell.box = box.moved(0, top - box.bottom) if hidden else box._replace(top=edge)


async def _cell_in_view(table: Accessible, view: Rect) -> tuple[int, int]:
    x = view.left + min(40, view.width // 2)
    for y in (view.centre.y, view.top + min(40, view.height - 2)):
        if place := await _place_at(table, Point(x, y)):
            return place
    return 0, 0


async def _place_at(table: Accessible, point: Point) -> tuple[int, int] | None:
    cell = await table.at(point)
    index = await cell.call("Accessible", "GetIndexInParent") if cell else None
    if index is None or index < 0:
        return None
    row = await table.call("Table", "GetRowAtIndex", "i", index)
    column = await table.call("Table", "GetColumnAtIndex", "i", index)
    return (row, max(column or 0, 0)) if row is not None and row >= 0 else None


async def _span(
    table: Accessible, view: Rect, start: tuple[int, int], count: int, down: bool
) -> dict[int, Rect]:
    """The rows, or else the columns, that are in view on both sides of the cell at `start`."""
    found: dict[int, Rect] = {}

    async def box_at(index: int) -> Rect | None:
        place = (index, start[1]) if down else (start[0], index)
        cell = table.other(await table.call("Table", "GetAccessibleAt", "ii", *place))
        return box_of(await cell.extents()) if cell else None

    async def next_to(box: Rect, way: int) -> int | None:
        """A filter may hide thousands in a run, so the next is asked for by its place."""
        x, y = box.clip(view).centre
        reach = _GAP if way > 0 else -_GAP
        edges = (box.right, box.bottom) if way > 0 else (box.left, box.top)
        point = Point(x, edges[1] + reach) if down else Point(edges[0] + reach, y)
        place = await _place_at(table, point) if view.holds(point) else None
        return place[0 if down else 1] if place else None

    async def follow(index: int, way: int) -> None:
        missed, last = 0, None
        while 0 <= index < count:
            box = await box_at(index)
            if box and box.clip(view).empty:
                return
            if box:
                found[index] = last = box
            missed = 0 if box else missed + 1
            if missed > _MAX_HIDDEN:
                further = await next_to(last, way) if last else None
                if further is None or (further - index) * way <= 0:
                    return
                index = further - way
            index += way

    await asyncio.gather(*(follow(start[0 if down else 1], way) for way in (1, -1)))
    return found
