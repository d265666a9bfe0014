"""Types a text, and reads it back."""

import time

from msgspec.structs import replace

from opposable.core.errors import Refused, Unmet
from opposable.core.tree import Role
from opposable.device import entry, eyes
from opposable.device.acting import EXPECT_SECS, Acting
from opposable.device.aiming import Aim
from opposable.device.gestures import Plan
from opposable.device.lookup import focused_field
from opposable.screen.element import Element, Screen
from opposable.screen.listing import describe, render
from opposable.screen.parts import FIELDS
from opposable.transports import primitives as p

READ_BACK_SECS = 1.5
_CODE = 200  # a shorter text that is not in its field went into boxes, or a calculator
CARET_SECS = 1.0  # one blink, at least
_NOT_FIELDS = (Role.BUTTON, Role.LINK, Role.CHECKBOX, Role.RADIO, Role.SWITCH, Role.TAB, Role.ITEM)


def type_text(acting: Acting, plan: Plan) -> None:
    aim = plan.target
    field = aim.element if aim else focused_field(plan.screen)
    if aim and aim.direct and field and (field.role in _NOT_FIELDS or not field.control):
        raise Refused(f"{describe(field)} takes no text.", "Name a field, or tap it instead.")
    field = field if field and field.role in FIELDS else None
    text = entry.fill_secrets(plan.step, plan.context)
    secret = plan.step.secret or bool(field and entry.holds_secrets(field))
    acting.notes.typing(text, secret, certain=field is not None)
    if aim and not field and aim.element and aim.element.node.from_pixels:
        _focus_by_eye(acting, aim, aim.element, plan.screen)
    node = aim.node if aim else field.node if field else None
    acting.send(p.Type(text, aim.point if aim else None, node, secret or text != plan.value))

    old = (field.value or "") if field else ""

    def typed(screen: Screen) -> bool:
        now = entry.field_after(field, screen)
        return now is None or entry.arrived(text, now, screen, aim is not None, old)

    same = bool(aim and field and old == text)
    patience = 0 if same else acting.transport.pace.patience
    screen, _ = acting.rest(patience, lambda reading: typed(reading.screen), READ_BACK_SECS)
    now = entry.field_after(field, screen)
    acting.notes.typing(text, secret or bool(now and entry.holds_secrets(now)), certain=True)
    if now and (secret or text != plan.value) and entry.betrays(now.value or "", text):
        acting.notes.hide(now.value or "")
    if now and not typed(screen) and not typed(acting.sight.survey()):
        raise Unmet(f"The text did not arrive whole: {describe(now)}", "Check the field.")
    if now and not aim and entry.calculated(text, now.value or "", old):
        acting.notes.remark(f"It took them as keys, and shows {describe(now)}")
    # A final line break sends a text off, and nobody expects to see it again.
    unseen = field and not (now and (secret or entry.holds_all(text, now.value or "")))
    if (
        unseen
        and not text.endswith("\n")
        and (not now or len(text) > _CODE or not text.isprintable())
    ):
        acting.notes.remark("Not all of the text could be read back.")
    if not (now or field):
        if render(screen) == render(plan.screen):
            raise Unmet("Nothing shows the typed text.", "Give the field as the target.")
        acting.notes.remark("No field could be read back.")
    acting.wait(replace(plan, screen=screen), EXPECT_SECS)
    acting.notes.visible = "\n" in text  # it may have sent the text off, and none is read back


def _focus_by_eye(acting: Acting, aim: Aim, word: Element, screen: Screen) -> None:
    """A caption takes no focus, and the text would replace that of whichever field has it."""
    line = word.bounds._replace(left=eyes.front(screen).left, right=eyes.front(screen).right)

    def glance() -> int:
        return eyes.fingerprint(acting.transport.capture(), screen.tree, [line])

    before, deadline = glance(), time.monotonic() + CARET_SECS
    acting.send(p.Tap(aim.point))
    while glance() == before:
        if time.monotonic() > deadline:
            cause = f"{describe(word)} shows no caret when tapped, so nothing was typed."
            raise Unmet(cause, "If it is a caption, give at: [x, y] of the box beside it.")
        acting.caller.check()
        acting.caller.cancelled.wait(acting.transport.pace.poll)
