"""One step: resolve, guard, act, settle, compare, record."""

from collections.abc import Callable

from opposable.core.errors import Disconnected, OutcomeUnknown, Refused, Unmet
from opposable.core.records import Happening
from opposable.core.steps import Action, Step
from opposable.core.tree import Role
from opposable.device import verbs
from opposable.device.acting import Acting, Delayed
from opposable.device.aiming import Aim
from opposable.device.gestures import Plan
from opposable.device.guard import guard
from opposable.device.sliding import slide
from opposable.device.writing import type_text
from opposable.safety.deny import check_app
from opposable.screen.element import Screen
from opposable.screen.listing import describe
from opposable.screen.parts import FIELDS

_VERBS: dict[Action, Callable[[Acting, Plan], None]] = {
    Action.WAIT: Acting.wait,
    Action.NOTE: verbs.note,
    Action.SCROLL: verbs.scroll,
    Action.TYPE: type_text,
    Action.SELECT: verbs.select,
}
_PREFERRED = {
    Action.TYPE: FIELDS,
    Action.SELECT: frozenset((Role.SELECT, Role.SLIDER)),
    Action.UPLOAD: frozenset((Role.FILE,)),
}
_NEEDS_NO_TOUCH = (Action.SCROLL, Action.SWIPE, Action.HOVER, Action.PINCH)


def take_step(acting: Acting, step: Step, known: Screen | None, fresh: bool) -> None:
    """`fresh` says that the step before has only just read the screen."""
    try:
        while True:
            try:
                _carry_out(acting, _resolve(acting, step, known, fresh))
                break
            except Delayed:
                fresh = False
    except Disconnected as error:
        if acting.notes.sent:
            raise OutcomeUnknown(f"It was sent, but: {error.cause}", error.cure) from None
        raise
    finally:
        acting.gather()
    for event in acting.notes.events:
        if event.kind is Happening.CRASH and acting.notes.sent:
            raise Unmet("The app failed.", "query crashes has the whole trace.")


def _carry_out(acting: Acting, plan: Plan) -> None:
    guard(plan, acting.transport.private)
    action = plan.step.action
    element = plan.target.element if plan.target and plan.target.node else None
    if element and element.role is Role.SLIDER and action in (Action.TYPE, Action.SELECT):
        slide(acting, plan, element)
    else:
        _VERBS.get(action, verbs.act)(acting, plan)


def _resolve(acting: Acting, step: Step, known: Screen | None, fresh: bool) -> Plan:
    aiming = acting.aiming(known)
    screen = (acting.sight.screen if fresh else None) or aiming.refresh(step)
    acting.notes.begin(screen)
    if step.target:  # before a refusal can quote the app's text
        check_app(screen.tree.app, acting.caller.context.config.deny)
    elif step.action in (Action.TYPE, Action.PRESS) and not step.literal:
        aiming.check_focus(step)
    prefer = _PREFERRED.get(step.action, frozenset())
    usable = step.action not in _NEEDS_NO_TOUCH

    def aim() -> list[Aim | None]:
        return [
            aiming.aim(step.target, prefer, step.timeout, usable) if step.target else None,
            aiming.aim(step.to, frozenset(), step.timeout, usable=False) if step.to else None,
        ]

    target, to = aim()
    if to and acting.sight.screen is not acting.notes.before:  # seeking one end moved the other
        first = acting.sight.screen
        target, to = aim()
        if first is not acting.sight.screen:
            raise Refused("Both ends must be on the screen at once.", "Drag it in stages.")
    if to and to.element and to.direct and to.element.node.covered:
        raise Refused(f"{describe(to.element)} is covered.", "Close what covers it, or scroll.")
    screen = acting.sight.screen or acting.sight.look()
    acting.notes.aimed(screen, target, to)
    return Plan(step, screen, acting.caller.context, target, to)
