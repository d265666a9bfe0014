"""Sets a slider: by the platform's own way, or else by touching its track."""

import re

from opposable.core.errors import Refused, Unmet, Unsupported
from opposable.core.geometry import Point, Rect
from opposable.core.tree import Role
from opposable.device.acting import EXPECT_SECS, Acting
from opposable.device.choosing import settle_choice
from opposable.device.gestures import Plan
from opposable.screen.element import Element, Screen
from opposable.screen.listing import describe
from opposable.transports import primitives as p

_AMOUNT = re.compile(r"\s*(-?\d{1,12}(?:[.,](\d{1,6}))?)\s*(%?)\s*")
_MOST_TOUCHES = 5


def slide(acting: Acting, plan: Plan, slider: Element) -> None:
    acting.notes.typing(plan.value, secret=False, certain=True)
    try:
        acting.send(p.Select(slider.node, plan.value))
    except Unsupported:
        acting.wait(Plan(plan.step, _by_touch(acting, plan, slider), plan.context), EXPECT_SECS)
    else:
        settle_choice(acting, plan, slider, lambda value: not _differs(plan.value, value))


def _differs(wanted: str, value: str) -> bool:
    """A share of the track is never hit exactly, and words can't be compared."""
    asked, shown = _AMOUNT.fullmatch(wanted), _AMOUNT.fullmatch(value)
    return bool(asked and shown and not (asked[3] or shown[3]) and not _near(asked, _number(shown)))


def _near(asked: re.Match[str], got: float) -> bool:
    return bool(abs(got - _number(asked)) <= 0.5 / 10 ** len(asked[2] or ""))


def _by_touch(acting: Acting, plan: Plan, slider: Element) -> Screen:
    """No tree gives a slider's range, so each touch is aimed by what the last ones gave."""
    asked, shown = _AMOUNT.fullmatch(plan.value), _AMOUNT.fullmatch(slider.value or "")
    if not (asked and (shown or asked[3])):
        cause = f"{describe(slider)} can't be set to {plan.value[:40]!r}."
        raise Refused(cause, "Give a share of its track, like 40%.")
    if slider.point != slider.bounds.centre:
        raise Refused(f"{describe(slider)} is partly covered.", "Close what covers it, or scroll.")
    wanted = _number(asked)
    by_share = asked[3] and not (shown and shown[3])
    share, last = wanted / 100, (0.0, 0.0)
    for _ in range(_MOST_TOUCHES):
        share = min(1, max(0, share))
        acting.send(p.Tap(_along(slider.bounds, share)))
        screen, _ = acting.rest(acting.transport.pace.patience)
        there = [e for e in screen.elements if e.role is Role.SLIDER and e.bounds == slider.bounds]
        if not there or there[0].point != slider.point:
            raise Unmet("The slider moved away when it was touched.", "Check its value.")
        slider = there[0]
        got = _number(now) if (now := _AMOUNT.fullmatch(slider.value or "")) else None
        if by_share or (got is not None and _near(asked, got)):
            return screen
        if got is None or share == last[0]:
            break
        slope = (got - last[1]) / (share - last[0])
        share, last = share + ((wanted - got) / slope if slope > 0 else 0.25), (share, got)
    raise Unmet(f"It stopped at {describe(slider)}.", "Choose a value that it has.")


def _number(amount: re.Match[str]) -> float:
    return float(amount[1].replace(",", "."))


def _along(track: Rect, share: float) -> Point:
    if track.height > track.width:
        return Point(track.centre.x, track.bottom - 1 - round(share * (track.height - 1)))
    return Point(track.left + round(share * (track.width - 1)), track.centre.y)
