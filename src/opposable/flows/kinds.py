"""The kinds of value that a command's option may take.

A kind reads an `Item` or raises its fault. Whatever holds `${…}` is put off, as a `Later`.
"""

import difflib
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec import Struct

from opposable.core.errors import UsageError
from opposable.flows.source import Item

# Maestro's own rule: up to the last brace before any other dollar sign. A backslash escapes it.
SCRIPT = re.compile(r"(\\?)\$\{([^$]*)\}")

Kind = Callable[[Item], Any]


class Template(Struct, frozen=True):
    text: str


class Later(Struct, frozen=True):
    """`build` makes the value from `parts`, once their templates are filled."""

    parts: Any
    build: Callable[[Any], Any]


class Spot(Struct, frozen=True):
    """A `point`: in the device's own units, or in percent."""

    x: float
    y: float
    percent: bool


def built(parts: Any, build: Callable[[Any], Any]) -> Any:
    return Later(parts, build) if _pending(parts) else build(parts)


def filled(value: Any, fill: Callable[[str], str]) -> Any:
    if isinstance(value, Template):
        return fill(value.text)
    if isinstance(value, Later):
        return value.build(filled(value.parts, fill))
    if isinstance(value, dict):
        return {key: filled(part, fill) for key, part in value.items()}
    return [filled(part, fill) for part in value] if isinstance(value, list) else value


def _pending(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_pending, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Template | Later)


def escaped(text: str) -> str:
    """So that filling it gives the same text back, and runs nothing."""
    return SCRIPT.sub(lambda found: f"{found[1]}\\${{{found[2]}}}", text)


def suggestion(word: str, known: Iterable[str]) -> str:
    by_case = {name.lower(): name for name in known}
    word = word.lower()
    near = difflib.get_close_matches(word, by_case, 1, 0.7)
    near = near or [name for name in by_case if len(word) > 2 and name.startswith(word)]
    return f"Did you mean {by_case[near[0]]}?" if near else ""


def raw(item: Item) -> str:
    if item.value is None:
        raise item.fault("A value is missing.", 'Write "" for an empty one, and quote a leading #.')
    if not isinstance(item.value, str):
        raise item.fault("This must be one piece of text.", "Check the indentation, or quote it.")
    return item.value


def scalar(convert: Callable[[str], Any], wanted: str) -> Kind:
    """`convert` raises `ValueError` or `KeyError` for what is not `wanted`."""

    def build(text: str) -> Any:
        try:
            return convert(text)
        except (ValueError, KeyError):
            raise UsageError(f"{text[:80]!r} won't do here.", f"Write {wanted}.") from None

    def read(item: Item) -> Any:
        text = raw(item)
        try:
            return built(Template(text) if "${" in text else text, build)
        except UsageError as error:
            raise item.fault(error.cause, error.cure) from None

    return read


def choice(options: Mapping[str, Any] | Iterable[str]) -> Kind:
    """Blind to case, spaces and underscores."""
    meanings = options if isinstance(options, Mapping) else {name: name for name in options}

    def squashed(text: str) -> str:
        return re.sub(r"[ _-]", "", text.lower())

    table = {squashed(name): meaning for name, meaning in meanings.items()}
    return scalar(lambda text: table[squashed(text)], f"one of: {', '.join(meanings)}")


def listed(kind: Kind) -> Kind:
    """One alone counts as a list of one."""
    return lambda item: [
        kind(one) for one in (item.value if isinstance(item.value, list) else [item])
    ]


def entries(item: Item, example: str = "NAME: value") -> dict[str, Item]:
    if not isinstance(item.value, dict):
        raise item.fault("This takes named values.", f"Indent lines like `{example}` under it.")
    return item.value


def mapped(kind: Kind) -> Kind:
    return lambda item: {name: kind(one) for name, one in entries(item).items()}


def _number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def _spot(text: str) -> Spot:
    x, y = (_number(part) for part in text.replace("%", "").split(","))
    if min(x, y) < 0 or ("%" in text and max(x, y) > 100):
        raise ValueError(text)
    return Spot(x, y, "%" in text)


def _place(text: str) -> tuple[float, float]:
    latitude, longitude = map(_number, text.split(","))
    return latitude, longitude


def argument(item: Item) -> Any:
    """Launch arguments keep their type, which apps read them by."""
    if item.plain and isinstance(written := item.value, str):
        if written.lower() in ("true", "false"):
            return written.lower() == "true"
        if re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?", written):
            return float(written) if "." in written else int(written)
    return text(item)


_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

text = scalar(str, "text")
flag = scalar(lambda word: _TRUTH[word.lower()], "true or false")
number = scalar(_number, "a number")
whole = scalar(lambda word: int(_number(word)), "a whole number")
seconds = scalar(lambda word: max(0, _number(word)) / 1000, "milliseconds, like 5000")
spot = scalar(_spot, "a point like 50%,50% or 100,200")
place = scalar(_place, "a latitude and longitude, like 48.85,2.35")
direction = choice(("up", "down", "left", "right"))
