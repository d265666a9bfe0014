"""Turns a run's steps into a short flow."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from opposable.core.errors import UsageError
from opposable.core.geometry import Point
from opposable.core.masking import MASK
from opposable.core.records import Happening, Outcome, StepRecord, Traits
from opposable.core.selector import Selector, literal
from opposable.core.steps import Action, Step, Target
from opposable.core.tree import Role
from opposable.flows.acts import OPPOSITE
from opposable.flows.grammar import KEYS, ORIENTATIONS
from opposable.flows.kinds import escaped
from opposable.flows.marks import AMOUNT, Entry, lasting, mark_of
from opposable.flows.writing import dump, selector_data
from opposable.screen.selecting import text_pattern

if TYPE_CHECKING:
    from opposable.journal.journal import Journal

_TAPS = {Action.TAP: "tapOn", Action.DOUBLE_TAP: "doubleTapOn", Action.LONG_PRESS: "longPressOn"}
_KEY_NAMES = {ours: theirs for theirs, ours in KEYS.items() if not theirs.startswith("Remote")}
_OPENERS = (Action.LAUNCH, Action.OPEN, Action.RESET, Action.STOP, Action.INSTALL)
# These show no more than other content, or what was just typed.
_UNREMARKABLE = (Action.SCROLL, Action.SWIPE, Action.STOP, Action.RESET, Action.SET, Action.PINCH)
_TOTAL = re.compile(r"total|sum\b|due\b|balance|pay", re.I)
_PERMISSION = re.compile(r"\ballow\b|\bdeny\b|while using|only this time", re.I)
_HOME_SCREEN = re.compile(r"launcher|springboard|\.home$|^about:|^$", re.I)
_VARIABLE = re.compile(r"(?<!\\)\$\{(\w+)\}")
_ERASED = 50
_MOST_AMOUNTS = 2


class Draft(Struct, frozen=True):
    header: dict[str, Any]
    entries: list[Entry]

    @property
    def text(self) -> str:
        body = "".join(dump([entry.command]) for entry in self.entries)
        names = " ".join(f"-e {name}=…" for name in dict.fromkeys(_VARIABLE.findall(body)))
        return f"# Run it with {names}\n" * bool(names) + f"{dump(self.header)}---\n{body}"


def export_run(journal: "Journal", run: int) -> str:
    return draft_run(journal, run).text


def draft_run(journal: "Journal", run: int) -> Draft:
    about, records = journal.run(run), _done(journal.steps(run))
    if not records:
        raise UsageError(f"Run {run} has no step that worked.", "`opposable runs` lists others.")
    first = records[0]
    web = first.device.startswith("browser")
    app = _app(records, web)
    entries = _Writer(app).entries(records)
    if first.step and first.step.action not in _OPENERS:
        home = _HOME_SCREEN.search(first.app.id) and not first.device.startswith("desktop")
        entries.insert(0, Entry({"pressKey": "Home"} if home else _launch(records, {})))
    header = {"url" if web else "appId": escaped(app)}
    header |= {"name": " ".join(about.title.split())[:200]} if about.title else {}
    return Draft(header, entries)


def entries_of(records: Sequence[StepRecord]) -> list[Entry]:
    return _Writer("").entries(_done(records))


def _done(records: Sequence[StepRecord]) -> list[StepRecord]:
    """An action whose `expect` failed was still done, and later steps may rest on it."""
    done = []
    for record in records:
        step = record.step
        if record.tool != "do" or step is None or step.action is Action.NOTE:
            continue
        expected = step.expect or step.gone or step.present or step.absent
        crashed = any(event.kind is Happening.CRASH for event in record.events)
        acted = record.change and step.action is not Action.WAIT
        if record.outcome is Outcome.OK:
            done.append(record)
        elif record.error == "Unmet" and expected and acted and not crashed:
            bare = replace(step, expect=None, gone=None, present=None, absent=None)
            done.append(replace(record, step=bare))
    return done


def _app(records: list[StepRecord], web: bool) -> str:
    first = records[0]
    assert first.step
    if web:
        opens = first.step.action in (Action.OPEN, Action.LAUNCH)
        return (first.step.value or "") if opens else first.app.url or first.app.id
    fronts = [one.app.id for one in records[first.step.action in _OPENERS :]]
    named = [one.step.value for one in records if one.step and one.step.action is Action.LAUNCH]
    if named and first.device.startswith("desktop"):
        return named[0] or ""  # a process's name may not start it
    return next((app for app in [*fronts, *named] if app and not _HOME_SCREEN.search(app)), "app")


def _launch(records: Sequence[StepRecord], options: dict[str, Any]) -> Any:
    """`launchApp` restarts the app and grants it everything, unless told otherwise."""
    if records[0].device.startswith("desktop"):
        options["stopApp"] = False  # it may hold the person's unsaved work
    if any(one.target and _PERMISSION.search(one.target.label) for one in records):
        options["permissions"] = {}
    return {"launchApp": options} if options else "launchApp"


class _Writer:
    def __init__(self, app: str) -> None:
        self._app = app

    def entries(self, records: list[StepRecord]) -> list[Entry]:
        entries: list[Entry] = []
        # These are checked by being tapped, where a rewording can be mended.
        later = {
            text for one in records if one.target for text in (one.target.text, one.target.label)
        }
        for place, record in enumerate(records):
            made = self._actions(record, records, place)
            made += map(Entry, _assertions(record, later))
            if made != entries[-1:] or not any("scrollUntil" in str(one.command) for one in made):
                entries += made
        return entries

    def _actions(self, record: StepRecord, records: list[StepRecord], place: int) -> list[Entry]:
        step = record.step
        assert step
        if step.action in _TAPS:
            more = {"repeat": step.times} if step.times > 1 else {}
            return [Entry({_TAPS[step.action]: _aim(record, more)}, mark_of(record))]
        if step.action is Action.TYPE:
            return self._typing(record, step)
        if step.action is Action.WAIT:
            return []
        if step.action is Action.LAUNCH:
            return [Entry(self._launching(step, records, place))]
        if step.action is Action.SCROLL and (until := _scrolling(step, records[place + 1 :])):
            return [Entry(until)]
        command = self._native(record, step) or self._ours(record, step)
        return [Entry(command, mark_of(record) if "do" in command else None)]

    def _typing(self, record: StepRecord, step: Step) -> list[Entry]:
        entries = []
        if step.target:
            mark = mark_of(record)
            # What the text brought about comes only after the tap.
            mark = mark and replace(mark, appeared=(), vanished=())
            entries.append(Entry({"tapOn": _aim(record, {})}, mark))
            if held := record.target and record.target.filled:
                entries.append(Entry({"eraseText": held} if held > _ERASED else "eraseText"))
        text = self._text(step, record.target.label if record.target else "")
        return entries + [Entry({"inputText": text})] * bool(text)

    def _text(self, step: Step, field: str = "") -> str:
        """A secret becomes a variable. All else is escaped, so that it can't run."""
        value = step.value or ""
        if step.secret and (value == MASK or not _VARIABLE.search(value)):
            words = re.findall("[A-Za-z]+", field)
            name = "_".join(words).upper() if 0 < len(words) < 4 else "PASSWORD"
            return f"${{{name}}}"
        if step.secret:
            parts = _VARIABLE.split(value)
            return "".join(f"${{{p}}}" if n % 2 else escaped(p) for n, p in enumerate(parts))
        return _unmasked(escaped(value))

    def _launching(self, step: Step, records: list[StepRecord], place: int) -> Any:
        value, following = step.value or "", records[place + 1 : place + 2]
        front = following[0].app.id if following else ""
        # A phone's launch takes a name, where Maestro needs the id that it led to.
        phone = not records[place].device.startswith(("browser", "desktop"))
        app = front if phone and "." not in value and not _HOME_SCREEN.search(front) else value
        options: dict[str, Any] = {} if app == self._app else {"appId": escaped(app)}
        options |= {"stopApp": False} if place or not self._app else {}
        if step.arguments:
            arguments = step.arguments.items()
            options["arguments"] = {
                k: escaped(v) if isinstance(v, str) else v for k, v in arguments
            }
        return _launch(records, options)

    def _native(self, record: StepRecord, step: Step) -> Any:
        """Maestro's own command for it, if it has one."""
        value = self._text(step)
        name, _, setting = value.partition("=")
        match step.action, name.strip().lower(), setting.strip().lower():
            case Action.OPEN, _, _:
                return {"openLink": value}
            case Action.STOP | Action.RESET, _, _:
                command = "stopApp" if step.action is Action.STOP else "clearState"
                return command if step.value == self._app else {command: value}
            case Action.PRESS, "back" | "hide_keyboard" as key, _:
                return "back" if key == "back" else "hideKeyboard"
            case Action.PRESS, "backspace", _:
                return {"eraseText": step.times}
            case Action.PRESS, key, _ if key in _KEY_NAMES:
                return {"pressKey": _KEY_NAMES[key]}
            case Action.PRESS, _, _ if step.value == MASK:  # a password, a key at a time
                return {"do": {"action": "press", "value": "${KEY}"}}
            case Action.SCROLL, way, _ if not step.target:
                return (
                    "scroll" if way == "down" else {"swipe": {"direction": OPPOSITE[way].upper()}}
                )
            case Action.SWIPE, way, _ if way and record.target and record.target.selectors:
                return {"swipe": {"direction": way.upper(), "from": _aim(record, {})}}
            case Action.SWIPE | Action.DRAG, _, _ if len(record.points) == 2 and (
                step.action is Action.SWIPE
                or not (_selector(record.target) and _selector(record.to))
            ):
                start, end = (_percent(record, point) for point in record.points)
                return {"swipe": {"start": start, "end": end}}
            case Action.SET, "orientation", way if way in ORIENTATIONS.values():
                return {"setOrientation": next(k for k, v in ORIENTATIONS.items() if v == way)}
            case Action.SET, "theme" | "airplane" as what, "dark" | "light" | "on" | "off" as state:
                command = "setDarkMode" if what == "theme" else "setAirplaneMode"
                return {command: "enabled" if state in ("dark", "on") else "disabled"}
            case Action.SET, "location", where:
                latitude, longitude = map(float, where.split(","))
                return {"setLocation": {"latitude": latitude, "longitude": longitude}}
            case Action.SET, "permission", _:
                permission, _, grant = setting.strip().partition(":")
                return {"setPermissions": {"permissions": {permission: grant}}}
        return None

    def _ours(self, record: StepRecord, step: Step) -> Any:
        written: dict[str, Any] = {"action": step.action.value}
        for name, target, traits in (
            ("element", step.target, record.target),
            ("to", step.to, record.to),
        ):
            selector = target and (target.selector or _selector(traits))
            written |= {name: selector_data(selector)} if selector else {}
        if step.target and "element" not in written and record.points:
            written["point"] = _percent(record, record.points[0])
        return {"do": written | ({"value": self._text(step)} if step.value else {})}


def _unmasked(text: str) -> str:
    """A credential that the journal hid in an address becomes a variable named for its place."""
    named = re.sub(rf"(\w+)={MASK}", lambda found: f"{found[1]}=${{{found[1].upper()}}}", text)
    return named.replace(MASK, "${SECRET}")


def _selector(traits: Traits | None) -> Selector | None:
    usable = (one for one in (traits.selectors if traits else ()) if MASK not in str(one))
    return next(usable, None)


def _aim(record: StepRecord, more: dict[str, Any]) -> Any:
    target = (record.step and record.step.target) or Target()
    selector, traits = _selector(record.target), record.target
    if target.at and selector and traits:
        # Where on it matters for a canvas or a slider, and for a button it does not.
        box = traits.bounds
        if traits.role in (Role.CANVAS, Role.SLIDER, Role.IMAGE, Role.GROUP, Role.LIST, Role.TEXT):
            x, y = (target.at.x - box.left) / box.width, (target.at.y - box.top) / box.height
            more = more | {"point": f"{min(max(x, 0), 1):.0%},{min(max(y, 0), 1):.0%}"}
    elif target.anchor:
        more = more | {"point": "{:.0%},{:.0%}".format(*target.anchor)}
    if selector is None:
        return more | {"point": _percent(record, target.at or record.points[0])}
    return selector_data(selector, short=False) | more if more else selector_data(selector)


def _percent(record: StepRecord, point: Point) -> str:
    assert record.size
    return f"{point.x / record.size.width:.0%},{point.y / record.size.height:.0%}"


def _scrolling(step: Step, following: list[StepRecord]) -> Any:
    """Scrolls are for the sake of what is used next, however far away it is by then."""
    after = next(
        (one for one in following if not (one.step and _same_scroll(one.step, step))), None
    )
    selector = _selector(after.target) if after else None
    if selector is None or selector.index is not None or selector.below or selector.right_of:
        selector = step.present or (_containing(step.expect) if step.expect else None)
    if selector is None or step.target:
        return None
    until = {"element": selector_data(selector)}
    until |= {} if step.value == "down" else {"direction": (step.value or "").upper()}
    return {"scrollUntilVisible": until}


def _same_scroll(one: Step, other: Step) -> bool:
    return one.action is Action.SCROLL and one.value == other.value and not other.expect


def _containing(text: str) -> Selector:
    return Selector(text=f".*{literal(text)}.*")


def _assertions(record: StepRecord, later: set[str]) -> list[Any]:
    """What the step said it expected; else the gist of what it brought about. And any total."""
    step = record.step
    assert step
    toasts = [event.text for event in record.events if event.kind is Happening.TOAST]
    shown: list[Selector] = [step.present] if step.present else []
    hidden: list[Selector] = [step.absent] if step.absent else []
    # `expect` also sees titles and states, which a selector can't.
    for said, texts, into in (
        (step.expect, (*record.appeared, *toasts), shown),
        (step.gone, record.vanished, hidden),
    ):
        if said and MASK not in said and not _VARIABLE.search(said):
            holders = [text for text in texts if said.casefold() in text.casefold()]
            if said.casefold() in map(str.casefold, holders):
                into.append(Selector(text=literal(said)))
            elif holders or (step.action is Action.WAIT and " = " not in said):
                into.append(_containing(said))
    if step.action is Action.SCROLL:
        return []
    if step.action not in _UNREMARKABLE:
        if not (shown or hidden):
            shown, hidden = _gist(record, toasts, later)
        shown += [one for one in _amounts(record, later) if one not in shown]
    if step.action is Action.WAIT and (step.timeout or 0) > 17:
        ends = [("visible", one) for one in shown] + [("notVisible", one) for one in hidden]
        timeout = round((step.timeout or 0) * 1000)
        return [{"extendedWaitUntil": {k: selector_data(v), "timeout": timeout}} for k, v in ends]
    return [{"assertVisible": selector_data(one)} for one in shown] + [
        {"assertNotVisible": selector_data(one)} for one in hidden
    ]


def _gist(
    record: StepRecord, toasts: list[str], later: set[str]
) -> tuple[list[Selector], list[Selector]]:
    traits = record.target
    if traits and traits.checked is not None and traits.selectors:
        named = min(traits.selectors, key=lambda one: one.text is None)
        if named.index is None:
            return [replace(named, checked=traits.checked)], []
    typed = record.step and record.step.action is Action.TYPE
    plain, controls = record.appeared[: record.plain], record.appeared[record.plain :]
    for text in (*plain, *toasts, *([] if typed else controls)):
        if text not in later and lasting(text):
            return [Selector(text=text_pattern(text))], []
    for text in () if typed or record.appeared else record.vanished:
        if lasting(text) and not (traits and traits.role is Role.FIELD):
            return [], [Selector(text=text_pattern(text))]
    return [], []


def _amounts(record: StepRecord, later: set[str]) -> list[Selector]:
    """Totals, or the few sums of money on a screen that is not a price list."""
    texts = record.appeared
    sums = [
        (text, bool(_TOTAL.search(text) or _TOTAL.search(before)))
        for before, text in zip(("", *texts), texts, strict=False)
        if AMOUNT.search(text) and lasting(text)
    ]
    chosen = [text for text, total in sums if total]
    chosen = chosen or [text for text, _ in sums if len(sums) <= 2 * _MOST_AMOUNTS]
    return [
        Selector(text=rf"(.*\D)?{literal(AMOUNT.findall(text)[-1])}(?![.,]?\d).*")
        if text in later
        else Selector(text=text_pattern(text))
        for text in chosen[-_MOST_AMOUNTS:]
    ]
