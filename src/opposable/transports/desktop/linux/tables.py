"""Finds the cells of a table that are in view. Listing them all takes seconds in a big folder."""

import asyncio
from collections.abc import Callable

from opposable.core.geometry import Point, Rect
from opposable.transports.desktop.linux.atspi import Accessible, box_of

MAX_CELLS = 5000  # that a search reads
_MAX_HIDDEN = 3  # rows or columns in a run that may be hidden between two that show


async def cells(table: Accessible, view: Rect, everything: bool) -> list[Accessible]:
    """Headers, then cells. A cell out of view comes with the box where it would be."""
    counts = table.get("Table", "NRows"), table.get("Table", "NColumns")
    rows, columns = [await count or 0 for count in counts]
    if rows * columns <= 1:
        return await table.list_children()
    row, column = await _cell_in_view(table, view)
    down, across = await asyncio.gather(
        _span(table, view, row, rows, lambda index: (index, column)),
        _span(table, view, column, columns, lambda index: (row, index)),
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


async def _cell_in_view(table: Accessible, view: Rect) -> tuple[int, int]:
    x = view.left + min(40, view.width // 2)
    for y in (view.centre.y, view.top + min(40, view.height - 2)):
        cell = await table.at(Point(x, y))
        index = await cell.call("Accessible", "GetIndexInParent") if cell else None
        if index is not None and index >= 0:
            row = await table.call("Table", "GetRowAtIndex", "i", index)
            column = await table.call("Table", "GetColumnAtIndex", "i", index)
            if row is not None and row >= 0:
                return row, max(column or 0, 0)
    return 0, 0


async def _span(
    table: Accessible, view: Rect, start: int, count: int, place: Callable[[int], tuple[int, int]]
) -> dict[int, Rect]:
    """The rows, or the columns, that are in view on both sides of `start`."""
    found: dict[int, Rect] = {}

    async def follow(indexes: range) -> None:
        missed = 0
        for index in indexes:
            cell = table.other(await table.call("Table", "GetAccessibleAt", "ii", *place(index)))
            box = box_of(await cell.extents()) if cell else None
            if box and not box.clip(view).empty:
                found[index], missed = box, 0
            elif box or (missed := missed + 1) > _MAX_HIDDEN:
                return

    await asyncio.gather(follow(range(start, count)), follow(range(start - 1, -1, -1)))
    return found
