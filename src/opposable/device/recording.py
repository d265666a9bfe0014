"""Writes each step to the journal: before it is sent, and again when it has ended."""

import re
import time

from msgspec.structs import replace

from opposable.core.credentials import MASK, mask_credentials
from opposable.core.errors import (
    Disconnected,
    OpposableError,
    OutcomeUnknown,
    Refused,
    Stopped,
    Unsupported,
    UsageError,
)
from opposable.core.geometry import Point
from opposable.core.records import Event, Happening, Outcome, Request, StepRecord, Traits
from opposable.core.steps import Action, Step, Target
from opposable.core.tree import Role
from opposable.device.aiming import Aim
from opposable.device.album import Album
from opposable.device.books import Books
from opposable.device.caller import Caller
from opposable.device.lookup import focused_field
from opposable.device.showing import masked
from opposable.device.traits import only_in, traits_of, with_outcome
from opposable.screen.diff import diff
from opposable.screen.element import Screen
from opposable.screen.selecting import describe_selector
from opposable.transports.primitives import Primitive


class StepNotes:
    """All that is learned during one step."""

    def __init__(self, books: Books, album: Album, device: str, step: Step, caller: Caller) -> None:
        self.action = step.action
        self.before: Screen | None = None
        self.sent = False
        self._aim: Aim | None = None
        self.visible = True  # a change was to be expected
        self.events: list[Event] = []
        self.requests: list[Request] = []
        self._books, self._album, self._caller, self._step = books, album, caller, step
        # Until the field is known, what is typed may be a password.
        self._hidden = step.action is Action.TYPE or step.secret
        self.record = StepRecord(
            run=caller.run,
            started=time.time(),
            title="",
            outcome=Outcome.RUNNING,
            device=device,
            reason=caller.reason,
        )

    @property
    def crashed(self) -> bool:
        return any(event.kind is Happening.CRASH for event in self.events)

    @property
    def title(self) -> str:
        step, record = self._shown_step(), self.record
        parts = [step.action.value, _name(step.target, record.target)]
        if step.to:
            parts.append(f"to {_name(step.to, record.to)}")
        if step.value and not (self._hidden and self.before is None):  # it may prove no secret
            parts.append(repr(self._books.masker.text(step.value)[:60]))
        if step.action in (Action.WAIT, Action.SCROLL):
            if wanted := step.expect or (step.present and describe_selector(step.present)):
                parts.append(f"until {wanted}")
            if unwanted := step.gone or (step.absent and describe_selector(step.absent)):
                parts.append(f"until no {unwanted}")
        return self._books.masker.text(" ".join(filter(None, parts)))

    def begin(self, screen: Screen) -> None:
        self.before = screen
        app = masked(screen, self._books.masker).tree.app
        self.record = replace(self.record, app=app, size=screen.size)

    def aimed(self, screen: Screen, target: Aim | None, to: Aim | None) -> None:
        self.begin(screen)
        self._aim = target
        focused = focused_field(screen)
        if self.action is Action.PRESS and focused and focused.role is Role.PASSWORD:
            self._hidden = len(self._step.value or "") == 1
        self.record = replace(
            self.record,
            target=traits_of(screen, target),
            to=traits_of(screen, to),
            before=self._album.keep(screen, self._caller),
        )

    def typing(self, text: str, secret: bool, certain: bool) -> None:
        listed = text != self._step.value
        by_name = listed and re.fullmatch(r"\$\{\w+\}\s*", self._step.value or "")
        self._hidden = not by_name and (secret or not certain)
        self._step = replace(self._step, secret=secret or listed)
        if secret or listed:
            self._album.typing_secret()
        if secret:
            text = text.rstrip("\r\n\t")
            self.hide(text)
            self.record = replace(self.record, which_secret=self._books.masker.rank(text))

    def hide(self, secret: str) -> None:
        self._books.hide(secret, self._caller.run)

    def remark(self, text: str) -> None:
        self.events.append(Event(Happening.REMARK, text))

    def remember(self, app: str, text: str) -> None:
        if not app:
            raise Refused("No app is in front to keep a note on.", "Launch it first.")
        self._books.journal.notes.add(app, self._books.masker.text(text))

    def sending(self, primitive: Primitive) -> None:
        ends = (getattr(primitive, name, None) for name in ("point", "start", "end"))
        screen = self.before
        points = tuple(screen.to_public(end) for end in ends if screen and isinstance(end, Point))
        self.record = replace(self.record, points=points or self.record.points)
        if not self.record.id:
            try:
                self._write()
            except OpposableError as error:
                raise Refused(f"{error.cause} Nothing is sent unrecorded.", error.cure) from None

    def end(self, after: Screen | None, error: OpposableError | None) -> None:
        self.requests = self._books.add_requests(self.record.device, self.requests)
        self.record = replace(
            self.record,
            seconds=time.time() - self.record.started,
            outcome=self._outcome(error),
            error=type(error).__name__ if error else "",
            events=tuple(self.events),
            after=self._album.keep(after, self._caller) if after else "",
        )
        if self.before and after and after is not self.before:
            old, new = (masked(screen, self._books.masker) for screen in (self.before, after))
            values = self.action is not Action.TYPE
            appeared, plain = only_in(new, old, values)
            self.record = replace(
                self.record,
                change=diff(old, new),
                appeared=appeared,
                plain=plain,
                vanished=only_in(old, new, values)[0],
                target=with_outcome(self.record.target, self._aim, after),
            )

    def close(self, told: str = "") -> str:
        """Writes how it ended. A failure is only a line for the answer, which must still arrive."""
        try:
            self._write(told)
        except OpposableError as error:
            return f"\n! How it ended was not recorded. {error.cause}" if self.sent else ""
        return ""

    def _write(self, told: str = "") -> None:
        record = replace(self.record, title=self.title, step=self._shown_step(), told=told)
        self.record = self._books.masker.within(record)
        self.record = self._books.write(record)

    def _shown_step(self) -> Step:
        step = self._step
        if step.action is Action.OPEN:
            return replace(step, value=mask_credentials(step.value or ""))
        return replace(step, value=MASK) if self._hidden and step.value else step

    def _outcome(self, error: OpposableError | None) -> Outcome:
        if error is None:
            return Outcome.OK
        if isinstance(error, OutcomeUnknown):
            return Outcome.UNKNOWN
        if isinstance(error, Stopped):
            return Outcome.STOPPED
        unsent = isinstance(error, Refused | Unsupported | UsageError | Disconnected)
        return Outcome.REFUSED if unsent and not self.sent else Outcome.FAILED


def _name(target: Target | None, traits: Traits | None) -> str:
    if target is None:
        return ""
    if target.at:
        return f"at {target.at.x},{target.at.y}"
    if traits:
        return repr(traits.label[:60])
    if target.selector:
        return describe_selector(target.selector)
    return str(target.element or repr(target.label))
