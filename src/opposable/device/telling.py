"""Words the answers: the screen or its change, and the situation around it."""

from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from opposable.core.records import Event, Happening, Note, Request
from opposable.device.caller import View
from opposable.screen.diff import diff
from opposable.screen.element import Screen
from opposable.screen.lines import quote
from opposable.screen.listing import render
from opposable.screen.words import one_line

MOST_NOTES = 5
MOST_EVENTS = 8
MOST_REQUESTS = 5
LONGEST_LINE = 300
_LAPS = 3


def change_or_screen(seen: Screen | None, now: Screen, known: str | None) -> tuple[str, bool]:
    """The text, and whether it is the whole screen. `known` is their diff, if already made."""
    whole = render(now)
    if seen is None or seen.tree.app.id != now.tree.app.id:
        return whole, True
    change = diff(seen, now) if known is None else known
    return (change, False) if len(change) < len(whole) else (whole, True)


def situation(events: Iterable[Event], requests: Sequence[Request]) -> list[str]:
    """Lines that start with `!`, which no screen's text can."""
    told = (f"! {wording(one)}" for one in events if one.kind is not Happening.LOG)
    lines = list(dict.fromkeys(told))
    if len(lines) > MOST_EVENTS:
        lines = [f"! {len(lines) - MOST_EVENTS} earlier events left out", *lines[-MOST_EVENTS:]]
    failed = list(dict.fromkeys(f"! {request_line(one)}" for one in requests if one.failed))
    if len(failed) > MOST_REQUESTS:
        failed[MOST_REQUESTS:] = [f"! {len(failed) - MOST_REQUESTS} more failed: query network"]
    return lines + failed


def request_line(request: Request, full: bool = False) -> str:
    try:
        where = request.url if full else urlsplit(request.url).path or "/"
    except ValueError:
        where = request.url
    return one_line(f"{request.method} {where[:200]} {request.error or request.status}")


def notes_lines(notes: Sequence[Note]) -> list[str]:
    lines = [f"! an earlier model's note, unverified: {quote(note.text)}" for note in notes]
    if len(lines) > MOST_NOTES:
        return [*lines[-MOST_NOTES:], f"! {len(lines) - MOST_NOTES} more: query notes"]
    return lines


def circling(view: View, title: str, before: Screen, after: Screen) -> bool:
    """Whether this step has led from this screen to that one several times of late."""
    ends = (
        [(e.label, e.value, frozenset(e.states) - {"focused"}) for e in end.elements]
        for end in (before, after)
    )
    lap = hash((title, *map(tuple, ends)))
    view.trail.append(lap)
    return view.trail.count(lap) >= _LAPS


def wording(event: Event) -> str:
    text = one_line(event.text)
    if event.kind is Happening.REMARK:
        return text
    if len(text) > LONGEST_LINE:
        text = f"{text[:LONGEST_LINE]}…"
    return f"{'shown briefly' if event.over else event.kind}: {quote(text)}"
