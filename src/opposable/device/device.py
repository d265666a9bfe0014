"""One device, as `look`, `do` and `query` see it. Used by one thread at a time."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from opposable.core.context import Context
from opposable.core.errors import Disconnected, OpposableError, OutcomeUnknown, Stopped, Unmet
from opposable.core.records import Answer, Event, Outcome, Request, StepRecord
from opposable.core.steps import Action, Step
from opposable.device import queries, telling
from opposable.device.acting import Acting
from opposable.device.album import Album
from opposable.device.blotting import picture_of
from opposable.device.books import Books
from opposable.device.caller import Caller
from opposable.device.recording import StepNotes
from opposable.device.settle import Settler
from opposable.device.showing import masked, view_of
from opposable.device.sight import Sight
from opposable.device.stepping import take_step
from opposable.safety.deny import check_app
from opposable.screen.element import Screen
from opposable.screen.listing import found, render, render_found
from opposable.screen.numbering import Numbering
from opposable.transports.contract import Topic, Transport

if TYPE_CHECKING:
    from PIL.Image import Image


class Device:
    def __init__(self, name: str, make: Callable[[Context], Transport], books: Books) -> None:
        self.name = name
        self.sight: Sight | None = None  # while it is open
        self._make, self._books = make, books
        self._numbering = Numbering()  # outlives a connection, so old numbers stay retired
        self._album = Album(books.journal, books.masker)
        self._opened = ExitStack()

    def look(self, caller: Caller, image: bool, find: str, data: bool) -> Answer:
        started = time.time()
        with self._open(caller) as sight:
            screen = sight.survey(find) if find else sight.look()
            check_app(screen.tree.app, caller.context.config.deny)
            shown = masked(screen, self._books.masker)
            lines = [render_found(shown, find) if find else render(shown), *self._news(sight)]
            picture = self._picture(sight, screen, lines) if image else None
            kept = "" if find else self._album.keep(screen, caller)
        caller.view.stale = False
        if find:
            shown = replace(shown, elements=tuple(found(shown, find)))
        else:
            caller.view.seen = screen
            caller.view.measured = screen if image or data else None
        self._numbering.tell(screen.elements if image else shown.elements)
        text = self._final(caller, lines + self._notes(screen, caller))
        self._record(caller, "look", f"look {find}".strip(), started, text, kept, screen)
        view = view_of(shown, self.name) if data else None
        return Answer(text, device=self.name, image=picture, whole=not find, screen=view)

    def do(self, caller: Caller, steps: Sequence[Step]) -> Answer:
        known = caller.view.seen
        taken: list[StepNotes] = []
        error = None
        for step in steps:
            if taken:
                taken[-1].close()
            fresh = bool(taken) and taken[-1].sent  # and so the screen has just been read
            taken.append(StepNotes(self._books, self._album, self.name, step, caller))
            error = self._step(caller, step, taken[-1], known, fresh)
            if error:
                break
            if step.action is not Action.NOTE:  # what a step brings about is no surprise
                known = self.sight.screen if self.sight else None
        text, whole = self._tell(caller, taken, len(steps), error)
        text += taken[-1].close(text)
        records = tuple(notes.record for notes in taken)
        problem = self._books.masker.within((error.cause, error.cure)) if error else None
        return Answer(text, not error, self.name, whole=whole, steps=records, problem=problem)

    def query(self, caller: Caller, what: str, about: str) -> Answer:
        started, books = time.time(), self._books
        with self._open(caller) as sight:
            news = []
            if what == "network":
                news = self._news(sight)
                if self._inbox.trouble:
                    news.append(f"! {self._inbox.trouble}")
            text = queries.ask(what, about, self.name, sight, books.journal, books.masker)
        text = self._final(caller, [text, *news])
        self._record(caller, "query", f"query {what} {about}".strip(), started, text)
        return Answer(text, device=self.name)

    def observe(self, caller: Caller) -> tuple[Screen, str]:
        """The screen, unmasked, and the platform's name: what a flow decides by."""
        with self._open(caller) as sight:
            return sight.look(), sight.transport.platform

    def state(self, caller: Caller, topic: Topic | None, about: str) -> Sequence[str]:
        """For flows, unrecorded. It also brings the journal's requests up to date."""
        with self._open(caller) as sight:
            self._news(sight)
            return sight.transport.query(topic, about) if topic else ()

    def screenshot(self, caller: Caller) -> bytes:
        with self._open(caller) as sight:
            if self._books.masker:  # a secret may have come or moved since the last reading
                sight.look()
            return self._blotted(sight.transport.capture(), sight.screen)

    def peek(self) -> bytes:
        """From any thread: the screen's picture, or nothing. It never opens the device."""
        with suppress(OpposableError):
            if sight := self.sight:
                return self._blotted(sight.transport.capture(), sight.screen)
        return b""

    def finish_pictures(self) -> None:
        """From any thread."""
        self._album.finish()

    def halt(self) -> None:
        """From any thread."""
        if sight := self.sight:
            sight.transport.halt()

    def close(self) -> None:
        self.sight = self._album.transport = None
        self._opened.close()

    def _connect(self, context: Context) -> Sight:
        transport = self._make(context)
        with ExitStack() as opening:
            opening.callback(transport.close)
            transport.open()
            opening.callback(self._album.finish)
            store = partial(self._books.add_requests, self.name)
            self._inbox = opening.enter_context(
                self._books.intake.listening(
                    self.name, store, context.env, transport.reverse, transport.sees_requests
                )
            )
            self._opened = opening.pop_all()
        sight = Sight(transport, self._numbering, self._album.before_action)
        self._settler, self._album.transport = Settler(sight), transport
        return sight

    @contextmanager
    def _open(self, caller: Caller) -> Iterator[Sight]:
        self.sight = self.sight or self._connect(caller.context)
        self.sight.transport.context = caller.context
        self.sight.transport.halted.clear()
        try:
            yield self.sight
        except (Disconnected, OutcomeUnknown):
            self.close()
            raise

    def _step(
        self, caller: Caller, step: Step, notes: StepNotes, known: Screen | None, fresh: bool
    ) -> OpposableError | None:
        error = None
        try:
            asked = time.monotonic()
            caller.check()
            caller.gate(notes.title)
            fresh = fresh and time.monotonic() - asked < 0.01  # unless the person paused it
            with self._open(caller) as sight:
                acting = Acting(sight, self._settler, self._inbox, caller, notes)
                take_step(acting, step, known, fresh)
        except OpposableError as failure:
            error = failure
        if self.sight and not self.sight.current and not isinstance(error, Stopped):
            with suppress(OpposableError), self._open(caller) as sight:
                sight.look()
        after = self.sight.screen if self.sight and self.sight.current else None
        notes.end(after, error)
        notes.requests += self._inbox.failures() if self.sight else []
        if notes.sent and notes.before and after and not error:
            if notes.visible and not (notes.record.change or _news_in(notes)):
                notes.remark(f"Nothing changed in the text after {notes.title}.")
            if telling.circling(caller.view, notes.title, notes.before, after):
                notes.remark("You are going in circles: try another way.")
        return error

    def _tell(
        self, caller: Caller, taken: list[StepNotes], count: int, error: OpposableError | None
    ) -> tuple[str, bool]:
        last, masker, view = taken[-1], self._books.masker, caller.view
        lines, whole = ["ok"], False
        if error:
            which = f"step {len(taken)} of {count}, " if count > 1 else ""
            lines = [f"{last.record.outcome}: {which}{last.title}", str(error)]
            if last.sent and not isinstance(error, Unmet | OutcomeUnknown):
                lines.append("The action itself was sent: don't repeat it unseen.")
        screen = self.sight.screen if self.sight and self.sight.current else None
        if screen and last.before and not _denied(screen, caller):
            seen = None if error or view.stale else view.seen
            change = last.record.change if seen is last.before else None
            seen = seen and masked(seen, masker)
            text, whole = telling.change_or_screen(seen, masked(screen, masker), change)
            if text:
                lines.append(text)
            view.seen, view.stale = screen, False
            self._numbering.tell(screen.elements)
            lines += self._notes(screen, caller)
        events = [event for notes in taken for event in notes.events]
        lines += telling.situation(events, [one for notes in taken for one in notes.requests])
        return self._final(caller, lines), whole

    def _final(self, caller: Caller, lines: list[str]) -> str:
        return self._books.masker.text(caller.post("\n".join(lines)))

    def _news(self, sight: Sight) -> list[str]:
        """What has happened between calls."""
        happened = sight.transport.events(True)
        requests = [one for one in happened if isinstance(one, Request)]
        events = [one for one in happened if isinstance(one, Event)]
        requests = self._books.add_requests(self.name, requests) + self._inbox.failures()
        return telling.situation(events, requests)

    def _notes(self, screen: Screen, caller: Caller) -> list[str]:
        app = screen.tree.app.id
        if app == caller.view.noted:
            return []
        caller.view.noted = app
        return telling.notes_lines(self._books.journal.notes.about(app))

    def _picture(self, sight: Sight, screen: Screen, lines: list[str]) -> bytes | None:
        from opposable.screen.picture import is_blank

        try:
            image = sight.transport.capture()
        except Disconnected:
            raise
        except OpposableError as error:
            lines.append(f"! No image. {error.cause} {error.cure}")
            return None
        if is_blank(image):
            lines.append(
                "! The image is blank: the screen is empty, off, or closed to screenshots."
            )
        return self._blotted(image, screen, numbers=True)

    def _blotted(self, image: "Image", screen: Screen | None, numbers: bool = False) -> bytes:
        return picture_of(image, self._album.scene.showing(screen), self._books.masker, numbers)

    def _record(
        self,
        caller: Caller,
        tool: str,
        title: str,
        started: float,
        told: str,
        picture: str = "",
        screen: Screen | None = None,
    ) -> None:
        record = StepRecord(
            run=caller.run,
            started=started,
            seconds=time.time() - started,
            tool=tool,
            title=title,
            outcome=Outcome.OK,
            device=self.name,
            size=screen.size if screen else None,
            reason=caller.reason,
            told=told,
            after=picture,
        )
        with suppress(OpposableError):  # a full disk stops actions, but reading harms nothing
            self._books.write(record)


def _news_in(notes: StepNotes) -> bool:
    return bool(telling.situation(notes.events, notes.requests))


def _denied(screen: Screen, caller: Caller) -> bool:
    try:
        check_app(screen.tree.app, caller.context.config.deny)
    except OpposableError:
        return True
    return False
