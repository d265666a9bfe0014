"""Writes one element as one line. Square brackets are ours; what could pass for ours is quoted."""

import re
from collections.abc import Callable
from functools import lru_cache

from opposable.core.tree import Role
from opposable.screen.element import Element
from opposable.screen.parts import FIELDS
from opposable.screen.words import JOINT, contains, one_line

LONGEST = 500  # characters of one text or value
_LONGEST_BARE = 120
_MOST_OPTIONS = 12

# Buttons, links and the like go without: a number says all there is to say.
_ROLE_WORDS = {
    role: role.value
    for role in (
        *(Role.FIELD, Role.PASSWORD, Role.CHECKBOX, Role.RADIO, Role.SWITCH, Role.SLIDER),
        *(Role.SELECT, Role.FILE, Role.TAB, Role.PROGRESS),
    )
} | {Role.STATUS: "status bar"}
_MARKS = (
    *("selected", "disabled", "focused", "expanded", "collapsed"),
    *("covered", "offscreen", "clipped"),
)
_SAFE_START = re.compile(r"[^\W\d_]|[$€£¥₹]")
_LIKE_OURS = re.compile(
    rf"^(?:{'|'.join(_ROLE_WORDS.values())}|scrollable)(?: |$)|^ok$|^after .*:$"
    rf"|(?:^| )=(?: |$)|\[(?:{'|'.join(_MARKS)}|dialog)"
)


@lru_cache(maxsize=512)
def quote(text: str) -> str:
    """Any text from a screen, made safe to stand on one line or at its start."""
    text = one_line(text)
    safe = _SAFE_START.match(text) and not text[0].isdigit() and not _LIKE_OURS.search(text)
    return text if safe else f'"{text}"'


def cut(text: str) -> str:
    """Keeps both ends: a log or a draft grows at its end."""
    if len(text) <= LONGEST:
        return quote(text)
    head, tail = text[: LONGEST - 160], text[-100:]
    gap = len(text) - len(head) - len(tail)
    return f"{quote(head)} [{gap} more characters: look with find] {quote(tail)}"


def brief(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def role_word(element: Element) -> str:
    if _only_scrolls(element):
        return "scrollable sideways" if "sideways" in element.states else "scrollable"
    return _ROLE_WORDS.get(element.role, "")


def content(element: Element, write: Callable[[str], str] = cut) -> str:
    """The line, but for its number, role and row."""
    label, states = element.label, element.states
    words = [write(label)] if label else []
    value = "on" if "checked" in states else "off" if "unchecked" in states else ""
    if value:
        words.append(f"= {value}")
    elif element.value and (element.role in FIELDS or one_line(element.value) != label):
        value = one_line(element.value)
        words.append(f"= {_value(element.value, write)}")
    if len(element.texts) > 1 or (element.texts and element.texts[0] != label):
        rest = [t for t in element.texts if not contains(label, t) and t.lower() != value.lower()]
        words += [f"· {write(JOINT.join(rest))}"] if rest else []
    if options := element.node.options:
        more = len(options) - _MOST_OPTIONS if write is cut else 0
        words.append(f"· options: {write(', '.join(options[:-more] if more > 0 else options))}")
        words += [f"[{more} more: look with find]"] if more > 0 else []
    if marks := _marks(element):
        words.append(f"[{', '.join(marks)}]")
    return " ".join(words)


def line(element: Element, row: str = "", write: Callable[[str], str] = cut) -> str:
    number = "" if element.number is None else str(element.number)
    words = (number, role_word(element), content(element, write), row and f"({_aside(row)})")
    return " ".join(filter(None, words))


@lru_cache(maxsize=512)
def _aside(text: str) -> str:
    return quote(text) if _LIKE_OURS.search(text) else one_line(text)


def _value(text: str, write: Callable[[str], str]) -> str:
    """A value never starts a line, so a number needs no quotes."""
    if write is not one_line:  # which searches: to them a line break is a space
        text = "⏎".join(text.splitlines())
    if len(text) <= _LONGEST_BARE and one_line(text) == text and not _LIKE_OURS.search(text):
        return text
    return write(text)


def _only_scrolls(element: Element) -> bool:
    node = element.node
    return node.scrollable and not (node.clickable or element.role in _ROLE_WORDS)


def _marks(element: Element) -> list[str]:
    node = element.node
    if not element.states:
        return []
    marks = [mark for mark in _MARKS if mark in element.states]
    # Under a mouse the focus follows every click, and would pass for the click's effect.
    if "focused" in marks and node.handle and element.role not in FIELDS:
        marks.remove("focused")
    if "scrollable" in element.states:
        if node.beyond:
            marks.append(one_line(node.beyond))
        elif not _only_scrolls(element):
            marks.append("scrollable")
    return marks
