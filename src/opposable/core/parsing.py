"""Turns steps as models and people write them into `Step`s, or says what is wrong with them."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from opposable.core.errors import UsageError
from opposable.core.geometry import Point
from opposable.core.steps import Action, Step, Target

MAX_STEPS = 100
MAX_VALUE = 100_000
MAX_TIMEOUT = 600

NEEDS_TARGET = frozenset(
    (Action.TAP, Action.DOUBLE_TAP, Action.LONG_PRESS, Action.HOVER, Action.DRAG, Action.SELECT)
)
TAKES_TARGET = NEEDS_TARGET | {
    Action.TYPE,
    Action.UPLOAD,
    Action.SCROLL,
    Action.SWIPE,
    Action.PINCH,
}
_APP = "an app's name or id"
# What `value` is, for each action that needs one.
VALUES = {
    Action.TYPE: "the text",
    Action.SELECT: "the option",
    Action.UPLOAD: "a file in the working folder",
    Action.PRESS: "a key, like back or ctrl+s",
    Action.SCROLL: "up, down, left or right",
    Action.SWIPE: "up, down, left or right",
    Action.PINCH: "in or out",
    Action.LAUNCH: _APP,
    Action.STOP: _APP,
    Action.RESET: _APP,
    Action.INSTALL: "a package file",
    Action.OPEN: "a URL or deep link",
    Action.SET: "a setting, like theme=dark",
    Action.FLOW: "a saved flow's name",
    Action.NOTE: "what you learned",
}
_WAYS = ("up", "down", "left", "right")
_CHOICES = {Action.SCROLL: _WAYS, Action.SWIPE: _WAYS, Action.PINCH: ("in", "out")}
_SYNONYMS = {"click": "tap", "double_click": "double_tap", "right_click": "long_press"}
_EXAMPLE = 'A step looks like {"action":"type","label":"Email","value":"ada@example.com"}.'

Words = Annotated[str, Meta(max_length=2000)]
Coordinate = Annotated[float, Meta(ge=-1e6, le=1e6)]


class _Aim(Struct, forbid_unknown_fields=True):
    element: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    label: Words | None = None
    within: Words | None = None
    at: tuple[Coordinate, Coordinate] | None = None


class _Written(_Aim):
    action: str = ""
    to: _Aim | None = None
    value: Annotated[str, Meta(max_length=MAX_VALUE)] | None = None
    expect: Words | None = None
    gone: Words | None = None
    timeout: Annotated[float, Meta(ge=0, le=MAX_TIMEOUT)] | None = None


def parse_steps(written: object) -> tuple[Step, ...]:
    """All are checked before any runs."""
    if isinstance(written, str | bytes):  # small models send the list as JSON text
        try:
            written = json.loads(written)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"steps is not JSON: {error}.", _EXAMPLE) from None
    if isinstance(written, Mapping):
        written = [written]
    if isinstance(written, str) or not isinstance(written, Sequence) or not written:
        raise UsageError("steps must be a list of at least one step.", _EXAMPLE)
    if len(written) > MAX_STEPS:
        raise UsageError(f"{len(written)} steps are too many.", f"Send {MAX_STEPS} at most.")
    steps = []
    for place, one in enumerate(written, 1):
        try:
            steps.append(_parse(one))
        except UsageError as error:
            raise UsageError(f"Nothing was done. Step {place}: {error.cause}", error.cure) from None
    return tuple(steps)


def parse_action(name: str) -> Action:
    name = name.strip().lower().replace("-", "_")
    try:
        return Action(_SYNONYMS.get(name, name))
    except ValueError:
        raise UsageError(f"There is no action {name!r}.", f"Use {', '.join(Action)}.") from None


def _parse(one: object) -> Step:
    try:
        written = msgspec.convert(_tidy(one), _Written, strict=False)
        msgspec.json.encode(written)
    except msgspec.ValidationError as error:
        fields = ", ".join(_Written.__struct_fields__)
        raise UsageError(f"{error}.", f"{_EXAMPLE} It may have {fields}.") from None
    except UnicodeEncodeError:
        raise UsageError("Its text is not valid Unicode.", "Send it as UTF-8.") from None
    action, value = parse_action(written.action), written.value
    target, to = _target(written), _target(written.to or _Aim())
    if action in NEEDS_TARGET and not target:
        raise UsageError(f"{action} needs a target.", "Give element, label or at.")
    if target and action not in TAKES_TARGET:
        instead = f"Put {VALUES[action]} in value." if action in VALUES else "Use expect or gone."
        raise UsageError(f"{action} takes no target.", instead)
    if (action is Action.DRAG) != bool(to):
        raise UsageError("drag needs `to`, and no other action takes it.", 'Like {"element":7}.')
    if action is Action.WAIT and not (written.expect or written.gone):
        raise UsageError("wait needs expect or gone.", "Name the text to wait for.")
    if action not in VALUES and value:
        raise UsageError(f"{action} takes no value.", "To enter text, use type.")
    if action in VALUES and (value is None or not (value or action is Action.TYPE)):
        raise UsageError(f"{action} needs a value.", f"Put {VALUES[action]} in value.")
    if value and action in _CHOICES and (value := value.strip().lower()) not in _CHOICES[action]:
        raise UsageError(f"{action} can't go {value!r}.", f"Put {VALUES[action]} in value.")
    return Step(action, target, to, value, written.expect, written.gone, written.timeout)


def _tidy(one: Any) -> Any:
    """Forgives what has one meaning: blank fields, a number for a text, a bare `to`."""
    if not isinstance(one, Mapping):
        return one
    tidy = {
        key: str(item)
        if key in ("value", "label", "expect") and type(item) in (int, float)
        else item
        for key, item in one.items()
        if item not in (None, "", [], {}) or (key == "value" and item == "")
    }
    if "to" in tidy:
        to = tidy["to"]
        bare = {int: "element", str: "label", list: "at", tuple: "at"}.get(type(to))
        tidy["to"] = {bare: to} if bare else _tidy(to)
    return tidy


def _target(aim: _Aim) -> Target | None:
    if aim.at and (aim.element or aim.label):
        raise UsageError("at can't go with element or label.", "Give one target.")
    if aim.within and not aim.label:
        raise UsageError("within narrows a label, and there is none.", "Add label.")
    if aim.at:
        return Target(at=Point(round(aim.at[0]), round(aim.at[1])))
    if aim.element or aim.label:
        return Target(aim.element or None, aim.label, aim.within)
    return None
