"""One step: resolve, guard, act, settle, compare, record."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from opposable.core.errors import (
    Disconnected,
    NotFound,
    OpposableError,
    OutcomeUnknown,
    Refused,
    Unmet,
    Unsupported,
)
from opposable.core.records import Event, Happening, Request
from opposable.core.steps import Action, Step, Target
from opposable.core.tree import Role
from opposable.device import entry, eyes
from opposable.device.aiming import Aim, Aiming
from opposable.device.caller import Caller
from opposable.device.expecting import expects, unmet
from opposable.device.gestures import Plan, primitive_for
from opposable.device.guard import guard
from opposable.device.lookup import focused_field
from opposable.device.recording import StepNotes
from opposable.device.settle import Settler
from opposable.device.sight import Reading, Sight
from opposable.network.inbox import Inbox
from opposable.safety.deny import check_app
from opposable.screen.element import Element, Screen
from opposable.screen.listing import describe, quote, render
from opposable.screen.parts import FIELDS
from opposable.screen.ticking import steady
from opposable.transports import primitives as p

EXPECT_SECS = 5.0
WAIT_SECS = 10.0
SCROLL_SECS = 30.0
READ_BACK_SECS = 1.5
DRAW_SECS = 0.15  # from a request's answer to the screen that shows it
CARET_SECS = 1.0  # one blink, at least

_PREFERRED = {
    Action.TYPE: FIELDS,
    Action.SELECT: frozenset((Role.SELECT, Role.SLIDER)),
    Action.UPLOAD: frozenset((Role.FILE,)),
}
_NEEDS_NO_TOUCH = (Action.SCROLL, Action.SWIPE, Action.HOVER, Action.PINCH)
_NOT_FIELDS = (Role.BUTTON, Role.LINK, Role.CHECKBOX, Role.RADIO, Role.SWITCH, Role.TAB, Role.ITEM)
_BEYOND = {"up": "above", "down": "below", "left": "left", "right": "right"}
_UNSEEN = ("clipboard", "location", "permission", "keychain", "media")  # settings


class Stepping:
    def __init__(
        self, sight: Sight, settler: Settler, inbox: Inbox, caller: Caller, notes: StepNotes
    ) -> None:
        self._sight, self._settler, self._caller, self._notes = sight, settler, caller, notes
        self._transport, self._inbox = sight.transport, inbox

    def run(self, step: Step, known: Screen | None, fresh: bool) -> None:
        """`fresh` says that the step before has only just read the screen."""
        try:
            plan = self._resolve(step, known, fresh)
            guard(plan, self._transport.private)
            _VERBS.get(step.action, Stepping._act)(self, plan)
        except Disconnected as error:
            if self._notes.sent:
                raise OutcomeUnknown(f"It was sent, but: {error.cause}", error.cure) from None
            raise
        finally:
            self._gather()
        for event in self._notes.events:
            if event.kind is Happening.CRASH and self._notes.sent:
                raise Unmet("The app failed.", "query crashes has the whole trace.")

    def _resolve(self, step: Step, known: Screen | None, fresh: bool) -> Plan:
        aiming = Aiming(self._sight, self._settler, self._caller, known)
        screen = (self._sight.screen if fresh else None) or aiming.refresh(step)
        self._notes.begin(screen)
        if step.target:  # before a refusal can quote the app's text
            check_app(screen.tree.app, self._caller.context.config.deny)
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
        if to and self._sight.screen is not self._notes.before:  # seeking one end moved the other
            first = self._sight.screen
            target, to = aim()
            if first is not self._sight.screen:
                raise Refused("Both ends must be on the screen at once.", "Drag it in stages.")
        screen = self._sight.screen or self._sight.look()
        self._notes.aimed(screen, target, to)
        return Plan(step, screen, self._caller.context, target, to)

    def _act(self, plan: Plan) -> None:
        primitive = primitive_for(plan)
        if isinstance(primitive, p.Tap) and plan.step.seconds and primitive.count > 1:
            for _ in range(primitive.count - 1):
                self._send(replace(primitive, count=1))
                self._caller.cancelled.wait(plan.step.seconds)
            primitive = replace(primitive, count=1)
        self._send(primitive)
        unseen = isinstance(primitive, p.Set) and primitive.name in _UNSEEN
        unseen = unseen or isinstance(primitive, p.Install)
        self._notes.visible = not (unseen or isinstance(primitive, p.Stop | p.Reset))
        screen = self._settle(plan.step, EXPECT_SECS, awaits_change=not unseen)
        if isinstance(primitive, p.Press) and (moved := _newly_focused(plan.screen, screen)):
            self._notes.remark(f"The focus is on {describe(moved)}.")
        if isinstance(primitive, p.Launch | p.Open):
            check_app(screen.tree.app, plan.context.config.deny)

    def _wait(self, plan: Plan, timeout: float = WAIT_SECS) -> None:
        self._notes.visible = False
        if unmet(plan.step, plan.screen, self._notes.events):
            self._settle(plan.step, timeout, awaits_change=False)

    def _note(self, plan: Plan) -> None:
        self._notes.visible = False
        self._notes.remember(plan.screen.tree.app.id, plan.value)

    def _scroll(self, plan: Plan) -> None:
        step = plan.step
        if not expects(step):
            return self._act(plan)
        deadline = time.monotonic() + (SCROLL_SECS if step.timeout is None else step.timeout)
        self._notes.visible = False
        stuck = 0
        while problem := unmet(step, plan.screen, ()):
            if time.monotonic() > deadline:
                raise Unmet(problem, "The time ran out before the end: scroll again.")
            primitive = primitive_for(plan)
            self._send(primitive)
            screen, _ = self._settler.settle(self._caller.check, self._transport.pace.patience)
            # A blank stretch looks like the end, unless the platform says that more lies beyond.
            node = primitive.node if isinstance(primitive, p.Scroll) else None
            stuck = stuck + 1 if _layout(screen) == _layout(plan.screen) else 0
            if stuck > (1 if node and _BEYOND[plan.value] in node.beyond else 0):
                raise Unmet(problem, f"It scrolls no further {plan.value}.")
            plan = replace(plan, screen=screen)
        return None

    def _type(self, plan: Plan) -> None:
        aim = plan.target
        field = aim.element if aim else focused_field(plan.screen)
        if aim and aim.direct and field and (field.role in _NOT_FIELDS or not field.control):
            raise Refused(f"{describe(field)} takes no text.", "Name a field, or tap it instead.")
        field = field if field and field.role in FIELDS else None
        text = entry.fill_secrets(plan.step, plan.context)
        secret = plan.step.secret or bool(field and entry.holds_secrets(field))
        self._notes.typing(text, secret, certain=field is not None)
        if aim and not field and aim.element and aim.element.node.from_pixels:
            self._focus_by_eye(aim, aim.element, plan.screen)
        node = aim.node if aim else field.node if field else None
        self._send(p.Type(text, aim.point if aim else None, node, secret or text != plan.value))

        old = (field.value or "") if field else ""

        def typed(screen: Screen) -> bool:
            now = entry.field_after(field, screen)
            return now is None or entry.arrived(text, now, screen, aim is not None, old)

        same = bool(aim and field and old == text)
        patience = 0 if same else self._transport.pace.patience
        screen, _ = self._settler.settle(
            self._caller.check, patience, lambda reading: typed(reading.screen), READ_BACK_SECS
        )
        now = entry.field_after(field, screen)
        self._notes.typing(text, secret or bool(now and entry.holds_secrets(now)), certain=True)
        if now and not typed(screen) and not typed(self._sight.survey()):
            raise Unmet(f"The text did not arrive whole: {describe(now)}", "Check the field.")
        if not (now or field):
            if render(screen) == render(plan.screen):
                raise Unmet("Nothing shows the typed text.", "Give the field as the target.")
            self._notes.remark("No field could be read back.")
        self._wait(replace(plan, screen=screen), EXPECT_SECS)
        self._notes.visible = "\n" in text  # it may have sent the text off, and none is read back

    def _focus_by_eye(self, aim: Aim, word: Element, screen: Screen) -> None:
        """A caption takes no focus, and the text would replace that of whichever field has it."""
        line = word.bounds._replace(left=eyes.front(screen).left, right=eyes.front(screen).right)

        def glance() -> int:
            return eyes.fingerprint(self._transport.capture(), screen.tree, [line])

        before, deadline = glance(), time.monotonic() + CARET_SECS
        self._send(p.Tap(aim.point))
        while glance() == before:
            if time.monotonic() > deadline:
                cause = f"{describe(word)} shows no caret when tapped, so nothing was typed."
                raise Unmet(cause, "If it is a caption, give at: [x, y] of the box beside it.")
            self._caller.check()
            self._caller.cancelled.wait(self._transport.pace.poll)

    def _select(self, plan: Plan) -> None:
        node = plan.aim.node
        try:
            if node is None:
                raise Unsupported("")
            self._send(p.Select(node, plan.value))
        except Unsupported:
            self._send(p.Tap(plan.aim.point, node))
            opened, _ = self._settler.settle(self._caller.check, self._transport.pace.patience)
            aim = self._option(replace(plan, screen=opened))
            guard(replace(plan, screen=self._sight.screen or opened, target=aim), False)
            self._send(p.Tap(aim.point, aim.node))
        self._settle(plan.step, EXPECT_SECS)

    def _option(self, plan: Plan) -> Aim:
        """In the list that has just opened, scrolling it as far as need be."""
        aiming = Aiming(self._sight, self._settler, self._caller, None)
        target, prefer = Target(label=plan.value), frozenset((Role.OPTION, Role.ITEM, Role.RADIO))
        try:
            return aiming.aim(target, prefer, None)
        except NotFound as missing:
            for way in ("down", "up"):
                search = Step(Action.SCROLL, value=way, expect=plan.value)
                try:
                    self._scroll(Plan(search, self._sight.look(), plan.context))
                    return aiming.aim(target, prefer, None)
                except (Unmet, NotFound):
                    continue
            raise Unmet(f"It is open, but has no {quote(plan.value)}.", missing.cure) from None

    def _send(self, primitive: p.Primitive) -> None:
        if type(primitive) not in self._transport.primitives:
            raise Unsupported(
                f"This device can't {self._notes.action}.",
                "Reach the goal another way." if self._transport.primitives else "It is read-only.",
            )
        self._caller.check()
        self._notes.sending(primitive)
        self._sight.touch()
        self._transport.perform(primitive)
        self._notes.sent = True

    def _settle(self, step: Step, timeout: float, awaits_change: bool = True) -> Screen:
        notes, check = self._notes, self._caller.check

        def met(reading: Reading) -> bool:
            screen = self._sight.adopt(reading) if reading.image else reading.screen
            if not unmet(step, screen, notes.events):
                return True
            self._gather()
            return not unmet(step, screen, notes.events) or notes.crashed

        patience = self._transport.pace.patience if awaits_change else 0
        timeout = timeout if step.timeout is None else step.timeout
        screen, rested = self._settler.settle(
            check, patience, met if expects(step) else None, timeout
        )
        if not expects(step) and self._inbox.await_answers(notes.record.started, check):
            screen, rested = self._settler.settle(check, min(patience, DRAW_SECS))
        if not rested:
            notes.remark("The screen is still changing.")
        if problem := unmet(step, screen, notes.events):
            done = "The action itself was done. " if notes.sent else ""
            raise Unmet(problem, f"{done}Waited {timeout:g} s; timeout sets that.")
        return screen

    def _gather(self) -> None:
        before, now = self._notes.before, self._sight.screen
        same = before and now and before.tree.app.id == now.tree.app.id
        changed = not (same and before and now and now.dialog <= before.dialog)
        try:
            happened = self._transport.events(changed or not self._sight.current)
        except OpposableError:
            return
        self._notes.events += [one for one in happened if isinstance(one, Event)]
        self._notes.requests += [one for one in happened if isinstance(one, Request)]


def _newly_focused(before: Screen, after: Screen) -> Element | None:
    """Where the listing does not show it, as for a button under a mouse."""
    was = {one.number for one in before.elements if "focused" in one.states}
    now = (one for one in after.elements if "focused" in one.states and one.number not in was)
    moved = next(now, None)
    return moved if moved and render(before) == render(after) else None


def _layout(screen: Screen) -> object:
    return [
        (
            one.role,
            one.node.beyond,
            one.bounds.top,
            one.bounds.left,
            steady(one.label),
        )
        for one in screen.elements
    ]


_VERBS: dict[Action, Callable[[Stepping, Plan], None]] = {
    Action.WAIT: Stepping._wait,
    Action.NOTE: Stepping._note,
    Action.SCROLL: Stepping._scroll,
    Action.TYPE: Stepping._type,
    Action.SELECT: Stepping._select,
}
