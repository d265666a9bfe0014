"""Reads back a drop-down or a slider that was set directly: an app may put it back."""

from collections.abc import Callable

from opposable.core.errors import Unmet
from opposable.device.acting import EXPECT_SECS, Acting
from opposable.device.expecting import expects
from opposable.device.gestures import Plan
from opposable.device.lookup import by_number
from opposable.screen.element import Element
from opposable.screen.listing import describe


def settle_choice(
    acting: Acting, plan: Plan, control: Element, took: Callable[[str], bool]
) -> None:
    """A step that says what it expects is judged by that: a menu of actions resets itself."""
    screen = acting.settle(plan.step, EXPECT_SECS, acting.transport.pace.patience)
    now = by_number(screen, control.number)
    if now and now.value is not None and not (expects(plan.step) or took(now.value)):
        cure = "If it is meant to spring back, give the step expect."
        raise Unmet(f"It was set, but now reads {describe(now)}", cure)
