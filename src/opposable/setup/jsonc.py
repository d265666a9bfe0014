"""Edits JSON that may hold comments and trailing commas, and leaves the rest of it as written."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z))", re.S)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])", re.S)
_BETWEEN = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


def load(text: str) -> Any:
    plain = _blank(_TRAILING_COMMA, _blank(_COMMENT, text))
    return json.loads(plain) if plain.strip() else {}


def put(text: str, keys: Sequence[str], value: object) -> str:
    """Sets one member, making the objects above it. A new one goes first: it brings its own
    comma, so no other line changes."""
    if not _blank(_COMMENT, text).strip():
        text += "\n{}\n" if text.strip() else "{}\n"
    brace, member, missing = _follow(text, keys)
    for key in reversed(missing[1:]):
        value = {key: value}
    indented = re.search(r'^([ \t]+)"', text, re.M)
    unit = indented[1] if indented else "  "
    margin = "\n" + unit * (len(keys) - len(missing[1:]))
    written = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", margin)
    if member:
        return text[: member.value] + written + text[member.end :]
    inside = text[brace + 1 :]
    added = f"{margin}{json.dumps(missing[0])}: {written}"
    if not _blank(_COMMENT, inside).lstrip().startswith("}"):
        added += ","
    elif inside.startswith("}"):
        added += margin.removesuffix(unit)
    return text[: brace + 1] + added + inside


def remove(text: str, keys: Sequence[str]) -> str:
    brace, member, _ = _follow(text, keys)
    if not member:
        return text
    plain = _blank(_COMMENT, text)
    before, after = text[: member.start], text[member.end :]
    # The line break before it stays if it ends a comment.
    if len(before.rstrip()) == len(plain[: member.start].rstrip()):
        before = before.rstrip()
    if following := re.match(r"\s*,", plain[member.end :]):
        return before + after[: following.end() - 1] + after[following.end() :]
    comma = len(plain[: member.start].rstrip()) - 1
    return (before if comma == brace else before[:comma] + before[comma + 1 :]) + after


def _follow(text: str, keys: Sequence[str]) -> tuple[int, _Member | None, Sequence[str]]:
    """The deepest object on the way, the member itself if it is there, and the keys missing."""
    plain = _blank(_TRAILING_COMMA, _blank(_COMMENT, text))
    brace, member = plain.index("{"), None
    for depth, key in enumerate(keys):
        brace = member.value if member else brace
        member = {one.key: one for one in _members(plain, brace)}.get(key)
        if not member:
            return brace, None, keys[depth:]
    return brace, member, ()


def _members(plain: str, brace: int) -> Iterator[_Member]:
    def skip(place: int) -> int:
        return next(_BETWEEN.finditer(plain, place)).end()

    start = skip(brace + 1)
    while plain[start] != "}":
        key, colon = _decode(plain, start)
        _, end = _decode(plain, skip(colon))
        yield _Member(key, start, skip(colon), end)
        start = skip(end)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces for each match outside strings, so that every position and line number holds."""
    return pattern.sub(lambda at: re.sub(r"[^\n]", " ", at[1]) if at[1] else at[0], text)
