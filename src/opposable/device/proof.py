"""Where a reading takes seconds: whether the last one can still be trusted for a step."""

from collections.abc import Iterator
from contextlib import suppress

from opposable.core.errors import NotFound, Refused
from opposable.core.geometry import Point, Rect
from opposable.core.steps import Action, Step, Target
from opposable.device.expecting import expects
from opposable.device.lookup import element_at, focused_field, lookup
from opposable.device.sight import Sight
from opposable.screen.element import Screen

_SAME_ON_ANY_SCREEN = frozenset(
    (Action.LAUNCH, Action.STOP, Action.RESET, Action.INSTALL, Action.OPEN, Action.SET)
)
_FINGERTIP = 24


def still_true(sight: Sight, step: Step) -> bool:
    screen = sight.screen
    if screen is None or not sight.current or step.action is Action.WAIT:
        return False
    with suppress(Refused):
        return all(map(sight.transport.unmoved, _areas(screen, step)))
    return False


def _areas(screen: Screen, step: Step) -> Iterator[Rect]:
    targets = tuple(filter(None, (step.target, step.to)))
    width, height = screen.tree.size
    below_clock = Rect(0, max(width, height) // 24, width, height)
    if step.action is Action.SCROLL and expects(step):
        yield below_clock  # what it seeks may seem to be there already
    elif targets:
        yield from (_area(screen, target, below_clock.top) for target in targets)
    elif step.action not in _SAME_ON_ANY_SCREEN:
        field = focused_field(screen)
        yield field.bounds if field else below_clock._replace(bottom=height // 2)


def _area(screen: Screen, target: Target, top: int) -> Rect:
    if target.at:
        x, y = screen.to_device(target.at)
        element = element_at(screen, Point(x, y))
        if element is None:
            return Rect(x - _FINGERTIP, y - _FINGERTIP, x + _FINGERTIP, y + _FINGERTIP)
    elif (element := lookup(screen, target, frozenset())) is None:
        raise NotFound("")
    if element.row and element.row_bounds and not element.headed:
        return element.row_bounds
    # Only what is above it tells it from the same button on another page, or in another column.
    return element.bounds._replace(top=min(top, element.bounds.top))
