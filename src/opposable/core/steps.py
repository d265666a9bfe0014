"""A step: one action, its target, and what must be true afterwards."""

from enum import StrEnum

from msgspec import Struct

from opposable.core.geometry import Point
from opposable.core.selector import Selector


class Action(StrEnum):
    TAP = "tap"
    DOUBLE_TAP = "double_tap"
    LONG_PRESS = "long_press"
    HOVER = "hover"
    DRAG = "drag"
    TYPE = "type"
    SELECT = "select"
    UPLOAD = "upload"
    PRESS = "press"
    SCROLL = "scroll"
    SWIPE = "swipe"
    PINCH = "pinch"
    LAUNCH = "launch"
    STOP = "stop"
    RESET = "reset"
    INSTALL = "install"
    OPEN = "open"
    SET = "set"
    WAIT = "wait"
    FLOW = "flow"
    NOTE = "note"


class Target(Struct, frozen=True, omit_defaults=True):
    """One of `element`, `label`, `at` and `selector`. A `label` beside an `element` must agree."""

    element: int | None = None
    label: str | None = None
    within: str | None = None
    at: Point | None = None  # in the public space, which the image shares
    selector: Selector | None = None
    anchor: tuple[float, float] | None = None  # where in the element, as fractions of its size


class Step(Struct, frozen=True, omit_defaults=True):
    action: Action
    target: Target | None = None
    to: Target | None = None
    value: str | None = None
    expect: str | None = None
    gone: str | None = None
    # Seconds to wait for `expect`, `gone`, `present` and `absent`, and for a selector to match.
    timeout: float | None = None

    # The rest is for flows.
    present: Selector | None = None  # like `expect`
    absent: Selector | None = None  # like `gone`
    times: int = 1  # taps or key presses, with no settling between them
    seconds: float | None = None  # how long a gesture takes, or the gap between repeats
    arguments: dict[str, str | bool | int | float] = {}  # for `launch`
    app: str = ""  # whose permission `set` sets; the one in front if empty
    secret: bool = False  # `value` must reach no answer and no file
    # Written in advance, so it does not rest on what was last seen, and `${NAME}` in it is text.
    literal: bool = False
