"""Finds a step's target on the screen as it is now, or refuses: never the wrong element."""

import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from opposable.core.errors import Disconnected, NotFound, OpposableError, Refused
from opposable.core.geometry import Point, Rect
from opposable.core.selector import Selector
from opposable.core.steps import Action, Step, Target
from opposable.core.tree import Node, Role
from opposable.device import eyes
from opposable.device.caller import Caller
from opposable.device.files import working_file
from opposable.device.lookup import by_number, element_at, focused_field, lookup
from opposable.device.proof import still_true
from opposable.device.settle import Settler
from opposable.device.sight import Sight
from opposable.screen.doubts import replaced, reworded
from opposable.screen.element import Element, Screen
from opposable.screen.elements import read_screen
from opposable.screen.labels import match_label, nearest
from opposable.screen.lines import quote
from opposable.screen.listing import describe
from opposable.screen.sameness import other_record
from opposable.screen.selecting import describe_selector, select, sought_text
from opposable.transports.keys import parse_chord
from opposable.transports.primitives import Reveal

PICTURE = "image:"
_GROUNDS = (Role.WINDOW, Role.DIALOG, Role.MENU, Role.CANVAS)
_TICK = 1.3  # long enough to see a countdown move once more
_SELECTOR_TIMEOUT = 5.0


class Aim(Struct, frozen=True):
    point: Point  # the device's own units
    element: Element | None = None  # for bare coordinates, whatever lies there
    direct: bool = True  # the element itself was named

    @property
    def node(self) -> Node | None:
        element = self.element
        return element.node if element and self.direct and not element.node.from_pixels else None


def _edits(chord: str) -> bool:
    """Whether a key changes or sends off the focused field's text."""
    key = parse_chord(chord).key
    return len(key) == 1 or key in ("enter", "space", "backspace", "delete")


def _ground(screen: Screen, point: Point) -> list[object]:
    """What a point is drawn on. Where there are only pixels, nothing else tells that it moved."""
    under = (one for one in screen.tree.walk() if one.role in _GROUNDS and one.bounds.holds(point))
    # A page's canvas may grow downwards, or be made anew, and still show the same at that point.
    return [
        one.bounds[:3] if one.role is Role.CANVAS else (one.handle, one.bounds) for one in under
    ]


class Aiming:
    """One step's search. `known` is the screen that the caller had in mind."""

    def __init__(
        self, sight: Sight, settler: Settler, caller: Caller, known: Screen | None
    ) -> None:
        self._sight, self._settler, self._caller, self._known = sight, settler, caller, known

    def refresh(self, step: Step) -> Screen:
        """The screen now, at rest."""
        sight = self._sight
        if sight.transport.pace.reads_settled:
            if step.action in (Action.TAP, Action.PRESS):
                sight.transport.foresee()
            return sight.screen if sight.screen and still_true(sight, step) else sight.look()
        reading = sight.read()
        if step.target and sight.reading and not reading.same(sight.reading):
            return self._settler.settle(self._caller.check, 0, first=reading)[0]
        return sight.adopt(reading)

    def check_focus(self, step: Step) -> None:
        """Keys go to whatever is in front, so that must be what the caller saw."""
        known, now = self._known, self._screen
        if known is None or (step.action is Action.PRESS and step.value == "home"):
            return
        windows = [[one.handle for one in end.tree.windows[-1:]] for end in (known, now)]
        another = self._sight.transport.private and windows[0] != windows[1]
        another |= known.tree.app.id != now.tree.app.id
        if another or (now.dialog and (not known.dialog or reworded(known, now))):
            raise Refused(
                "Something else has come to the front since you saw the screen.",
                "If the keys are meant for it, send the step again.",
            )
        was = focused_field(known)
        if was and (step.action is Action.TYPE or _edits(step.value or "")):
            self._check_still_focused(known, was)

    def _check_still_focused(self, known: Screen, was: Element) -> None:
        screen = self._screen
        if not focused_field(screen) and Reveal in self._sight.transport.primitives:
            screen = self._sight.survey()  # it may only have scrolled out of view
        field = focused_field(screen)
        if not field or field.number != was.number:
            moved = f"moved to {describe(field)}" if field else f"left {describe(was)}"
            raise Refused(
                f"The focus has {moved} since you saw the screen.",
                "Tap the field first, or type with it as the target.",
            )
        if replaced(known, was, screen, field):
            raise Refused(
                f"The screen around {describe(field)} has changed since you saw it.",
                "If the keys are still meant for it, send the step again.",
            )

    def aim(
        self, target: Target, prefer: frozenset[Role], timeout: float | None, usable: bool = True
    ) -> Aim:
        """Unless `usable`, it need only be there: a disabled list still scrolls."""
        screen = self._screen
        if target.at:
            return self._at(screen, target.at)
        element = self._find(target, prefer, timeout)
        # Scrolling also brings a control out from under a sticky header.
        liftable = usable and not element.point and Reveal in self._sight.transport.primitives
        if "offscreen" in element.states or liftable:
            element = self._reveal(element, target, prefer)
        if usable and "disabled" in element.states and not target.selector:
            raise Refused(f"{describe(element)} is disabled.", "Do first whatever enables it.")
        node = element.node
        bare = node.scrollable and not (node.clickable or node.long_clickable or element.texts)
        if (
            usable
            and bare
            and element.role not in (Role.FIELD, Role.SELECT)
            and not target.selector
        ):
            raise Refused(f"{describe(element)} only scrolls.", "Pick something inside it.")
        point = element.point or (None if usable else element.bounds.centre)
        if point is None:
            cure = "Hide the keyboard" if self._screen.tree.keyboard else "Close what covers it"
            raise Refused(f"{describe(element)} is covered.", f"{cure}, or scroll.")
        if target.anchor:
            box, (across, down) = element.bounds, target.anchor
            point = Point(box.left + int(box.width * across), box.top + int(box.height * down))
        return Aim(point, element)

    @property
    def _screen(self) -> Screen:
        return self._sight.screen or self._sight.look()

    def _at(self, screen: Screen, at: Point) -> Aim:
        width, height = screen.size
        if self._known and self._known.size != screen.size:
            raise Refused(f"The screen is now {width}x{height}.", "Look again for coordinates.")
        if not Rect(0, 0, width + 1, height + 1).holds(at):
            raise Refused(f"{list(at)} is off the {width}x{height} screen.", "Use a number.")
        x, y = screen.to_device(at)
        point = Point(min(x, screen.tree.size.width - 1), min(y, screen.tree.size.height - 1))
        element = element_at(screen, point)
        known = self._known if self._known is self._caller.view.measured else None
        was = element_at(known, point) if known else None
        if known and was and was.number and not was.node.from_pixels:
            # A control's own point moves when something covers a part of it.
            stayed = element and (element.number, element.point) == (was.number, was.point)
            if not (element and stayed) or replaced(known, was, screen, element):
                cause = f"{describe(was)} is no longer at {list(at)} as you saw it."
                raise Refused(cause, "Pick from the screen below.")
        elif known and _ground(known, point) != _ground(screen, point):
            raise Refused(f"The window at {list(at)} has changed.", "Look again for coordinates.")
        return Aim(point, element, direct=False)

    def _find(self, target: Target, prefer: frozenset[Role], timeout: float | None) -> Element:
        if target.element:
            element = self._numbered(target.element)
            if target.label:
                alone = replace(self._screen, elements=(element,))
                try:
                    match_label(alone, target.label)
                except NotFound:
                    cause = f"{describe(element)} is not {quote(target.label)}."
                    raise Refused(cause, "Give a number or a label, not both.") from None
            return element
        if target.selector:
            return self._selected(
                target.selector, _SELECTOR_TIMEOUT if timeout is None else timeout
            )
        label = target.label or ""
        if label.startswith(PICTURE):
            return self._pictured(label.removeprefix(PICTURE))
        try:
            return match_label(self._screen, label, target.within, prefer)
        except NotFound:
            for screen in self._further():
                with suppress(NotFound):
                    return match_label(screen, label, target.within, prefer)
            raise

    def _further(self) -> Iterator[Screen]:
        """Where else a label may be: beyond the viewport, or only in the pixels."""
        screen, transport = self._screen, self._sight.transport
        if Reveal in transport.primitives:
            yield self._sight.survey()
        try:
            image = transport.capture()
            tree = eyes.with_words(screen, image, [eyes.front(screen)], transport.context)
        except Disconnected:
            raise
        except OpposableError:
            return
        seen = read_screen(tree)
        yield replace(seen, elements=tuple(one for one in seen.elements if one.node.from_pixels))

    def _numbered(self, number: int) -> Element:
        numbering, known = self._sight.numbering, self._known
        held = numbering.holder(number)
        if held is None or number not in numbering.told or self._caller.view.stale:
            raise NotFound(f"There is no {number}.", "Use a number from the screen below.")
        element = by_number(self._screen, number)
        was = by_number(known, number) if known and known is not self._screen else None
        view = self._caller.view
        again = view.doubted[0] == number and view.doubted[1] is known
        if element and known and was and replaced(known, was, self._screen, element, again):
            view.doubted = (number, self._screen)
            raise Refused(
                "The screen has changed since you saw it.",
                f"If you still want {describe(element)}, send the step again.",
            )
        if not element and held.node.handle and Reveal in self._sight.transport.primitives:
            element = by_number(self._sight.survey(), number)
        if element:
            return element
        other = numbering.successor(held, self._screen)
        if other and numbering.ticking.same(held, other, proven=False):
            ticked = self._await_tick(held, other)
            if ticked:
                return ticked
            other = numbering.successor(held, self._screen)
        cure = f"In its stead is {describe(other)}." if other else "Pick from the screen below."
        raise NotFound(f"{describe(held)} is no longer on the screen.", cure)

    def _await_tick(self, held: Element, other: Element) -> Element | None:
        sight = self._sight
        deadline = time.monotonic() + _TICK
        while not sight.numbering.ticking.same(held, other):
            if time.monotonic() > deadline:
                return None
            self._caller.check()
            if sight.transport.wait(0.05):
                sight.look()
        now = sight.numbering.successor(held, self._screen)
        return now if now and sight.numbering.ticking.same(held, now) else None

    def _selected(self, selector: Selector, timeout: float) -> Element:
        sight = self._sight
        reveals = Reveal in sight.transport.primitives

        def ready(screen: Screen) -> bool:
            element = select(screen, selector)
            return bool(element and (element.point or reveals))

        def anywhere() -> Element | None:
            return select(self._screen, selector) or (
                select(sight.survey(), selector) if reveals else None
            )

        element = anywhere()
        if timeout and not (element and (element.point or reveals)):
            self._settler.settle(self._caller.check, 0, lambda r: ready(sight.adopt(r)), timeout)
            element = anywhere()
        if element is None:
            near = "; ".join(map(describe, nearest(self._screen, sought_text(selector))))
            cause = f"Nothing matches {describe_selector(selector)}."
            raise NotFound(cause, f"Nearest: {near}" if near else "")
        return element

    def _pictured(self, name: str) -> Element:
        screen = self._screen
        picture = working_file(name, self._caller.context, confined=False)
        matches = eyes.find_picture(screen, self._sight.transport.capture(), picture)
        if not matches:
            raise NotFound(f"{quote(name)} is not on the screen.", "Crop it from a new screenshot.")
        if len(matches) > 1:
            places = ", ".join(
                str(list(screen.to_public(one.bounds.centre))) for one in matches[:8]
            )
            raise Refused(f"{quote(name)} shows at {places}.", "Pick one with at.")
        return matches[0]

    def _reveal(self, element: Element, target: Target, prefer: frozenset[Role]) -> Element:
        sight = self._sight
        if Reveal in sight.transport.primitives:
            sight.touch()
            sight.transport.perform(Reveal(element.node))
            screen, _ = self._settler.settle(self._caller.check, 0)
            handle = element.node.handle
            same = [one for one in screen.elements if handle and one.node.handle == handle]
            shown = same[0] if same else lookup(screen, target, prefer)
            # A virtual list gives its objects to other records as it scrolls.
            if shown and shown.label == element.label and not other_record(element, shown):
                return shown
        raise Refused(f"{describe(element)} is off the screen.", "scroll, with expect set to it.")
