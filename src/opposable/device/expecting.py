"""Checks what a step says must, and must not, be on the screen."""

from collections.abc import Iterable

from opposable.core.records import Event, Happening
from opposable.core.steps import Step
from opposable.screen.element import Screen
from opposable.screen.listing import shows
from opposable.screen.selecting import describe_selector, select


def unmet(step: Step, screen: Screen, events: Iterable[Event]) -> str:
    """What is not as the step expects; empty when all is. A toast counts as shown."""
    if step.expect and not shows(screen, step.expect):
        toasts = (event.text.casefold() for event in events if event.kind is Happening.TOAST)
        if not any(step.expect.casefold() in toast for toast in toasts):
            return f"{step.expect!r} is not on the screen."
    if step.gone and shows(screen, step.gone):
        return f"{step.gone!r} is still on the screen."
    if step.present and not select(screen, step.present):
        return f"Nothing matches {describe_selector(step.present)}."
    if step.absent and select(screen, step.absent):
        return f"Something still matches {describe_selector(step.absent)}."
    return ""
