"""What each action does once its target is known. Typing has a file of its own."""

import time

from msgspec.structs import replace

from opposable.core.errors import NotFound, Unmet, Unsupported
from opposable.core.steps import Action, Step, Target
from opposable.core.tree import Role
from opposable.device.acting import EXPECT_SECS, Acting
from opposable.device.aiming import Aim
from opposable.device.choosing import settle_choice
from opposable.device.expecting import expects, unmet
from opposable.device.gestures import Plan, primitive_for
from opposable.device.guard import guard
from opposable.safety.deny import check_app
from opposable.screen.element import Element, Screen
from opposable.screen.lines import quote
from opposable.screen.listing import describe, render
from opposable.screen.ticking import steady
from opposable.screen.words import folded
from opposable.transports import primitives as p

SCROLL_SECS = 30.0
WHEEL_SECS = 1.0  # a busy browser may take this long to begin a scroll
_BEYOND = {"up": "above", "down": "below", "left": "left", "right": "right"}
_UNSEEN = ("clipboard", "location", "permission", "keychain", "media")  # settings


def act(acting: Acting, plan: Plan) -> None:
    primitive = primitive_for(plan)
    if isinstance(primitive, p.Tap) and plan.step.seconds and primitive.count > 1:
        for _ in range(primitive.count - 1):
            acting.send(replace(primitive, count=1))
            acting.caller.cancelled.wait(plan.step.seconds)
        primitive = replace(primitive, count=1)
    acting.send(primitive)
    unseen = isinstance(primitive, p.Set) and primitive.name in _UNSEEN
    unseen = unseen or isinstance(primitive, p.Install)
    wordless = isinstance(primitive, p.Set) and primitive.name != "orientation"
    acting.notes.visible = not (unseen or wordless or isinstance(primitive, p.Stop | p.Reset))
    patience = 0 if unseen else _patience(acting, plan, primitive)
    screen = acting.settle(plan.step, EXPECT_SECS, patience)
    if isinstance(primitive, p.Press) and (moved := _newly_focused(plan.screen, screen)):
        acting.notes.remark(f"The focus is on {describe(moved)}.")
    if isinstance(primitive, p.Set) and screen.size != plan.screen.size:
        acting.notes.remark(f"The screen is now {screen.size.width}x{screen.size.height}.")
    if isinstance(primitive, p.Launch | p.Open):
        check_app(screen.tree.app, plan.context.config.deny)


def note(acting: Acting, plan: Plan) -> None:
    acting.notes.visible = False
    acting.notes.remember(plan.screen.tree.app.id, plan.value)


def scroll(acting: Acting, plan: Plan) -> None:
    step = plan.step
    if not expects(step):
        return act(acting, plan)
    deadline = time.monotonic() + (SCROLL_SECS if step.timeout is None else step.timeout)
    acting.notes.visible = False
    stuck = 0
    while problem := unmet(step, plan.screen, ()):
        if time.monotonic() > deadline:
            raise Unmet(problem, "The time ran out before the end: scroll again.")
        primitive = primitive_for(plan)
        acting.send(primitive)
        screen, _ = acting.rest(_patience(acting, plan, primitive))
        # A blank stretch looks like the end, unless the platform says that more lies beyond.
        stuck = stuck + 1 if _layout(screen) == _layout(plan.screen) else 0
        if stuck > (1 if _has_room(plan, primitive) else 0):
            raise Unmet(problem, f"It scrolls no further {plan.value}.")
        plan = replace(plan, screen=screen)
    return None


def select(acting: Acting, plan: Plan) -> None:
    node, control = plan.aim.node, plan.aim.element
    try:
        if not (node and control):
            raise Unsupported("")
        acting.send(p.Select(node, plan.value))
    except Unsupported:
        acting.send(p.Tap(plan.aim.point, node))
        opened, _ = acting.rest(acting.transport.pace.patience)
        aim = _option(acting, replace(plan, screen=opened))
        guard(replace(plan, screen=acting.sight.screen or opened, target=aim), False)
        acting.send(p.Tap(aim.point, aim.node))
        acting.settle(plan.step, EXPECT_SECS, acting.transport.pace.patience)
    else:
        wanted = folded(plan.value)  # or else an option's hidden value, which can't be compared
        named = wanted in map(folded, node.options)
        settle_choice(acting, plan, control, lambda value: not named or folded(value) == wanted)


def _option(acting: Acting, plan: Plan) -> Aim:
    """In the list that has just opened, scrolling it as far as need be."""
    aiming = acting.aiming(None)
    target, prefer = Target(label=plan.value), frozenset((Role.OPTION, Role.ITEM, Role.RADIO))
    try:
        return aiming.aim(target, prefer, None)
    except NotFound as missing:
        for way in ("down", "up"):
            search = Step(Action.SCROLL, value=way, expect=plan.value)
            try:
                scroll(acting, Plan(search, acting.sight.look(), plan.context))
                return aiming.aim(target, prefer, None)
            except (Unmet, NotFound):
                continue
        raise Unmet(f"It is open, but has no {quote(plan.value)}.", missing.cure) from None


def _has_room(plan: Plan, primitive: p.Primitive) -> bool:
    """It is a scroll, and the platform says that more lies that way."""
    node = primitive.node if isinstance(primitive, p.Scroll) else None
    return node is not None and _BEYOND[plan.value] in node.beyond


def _patience(acting: Acting, plan: Plan, primitive: p.Primitive) -> float:
    patience = acting.transport.pace.patience
    return max(patience, WHEEL_SECS) if _has_room(plan, primitive) else patience


def _newly_focused(before: Screen, after: Screen) -> Element | None:
    """Where the listing does not show it, as for a button under a mouse."""
    was = {one.number for one in before.elements if "focused" in one.states}
    now = (one for one in after.elements if "focused" in one.states and one.number not in was)
    moved = next(now, None)
    return moved if moved and render(before) == render(after) else None


def _layout(screen: Screen) -> object:
    return [
        (one.role, one.node.beyond, one.bounds.top, one.bounds.left, steady(one.label))
        for one in screen.elements
    ]
