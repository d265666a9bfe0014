"""Checks what a step says must, and must not, be on the screen."""

from collections.abc import Iterable

from opposable.core.records import Event, Happening
from opposable.core.steps import Step
from opposable.screen.element import Screen
from opposable.screen.listing import shows
from opposable.screen.selecting import describe_selector, says, select


def expects(step: Step) -> bool:
    return bool(step.expect or step.gone or step.present or step.absent)


def unmet(step: Step, screen: Screen, events: Iterable[Event]) -> str:
    """What is not as the step expects; empty when all is. A toast counts as shown."""
    toasts = [event.text for event in events if event.kind is Happening.TOAST]
    toasted = step.expect and any(step.expect.casefold() in text.casefold() for text in toasts)
    if step.expect and not (toasted or shows(screen, step.expect)):
        return f"{step.expect!r} is not on the screen."
    if step.gone and shows(screen, step.gone):
        return f"{step.gone!r} is still on the screen."
    present = step.present
    if present and not (select(screen, present) or any(says(present, text) for text in toasts)):
        return f"Nothing matches {describe_selector(present)}."
    if step.absent and select(screen, step.absent):
        return f"Something still matches {describe_selector(step.absent)}."
    return ""
