"""The commands that assert, and the conditions of `when` and `while`."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any
from urllib.parse import urlsplit

from opposable.core.errors import NotFound, Unmet, Unsupported
from opposable.core.records import Request
from opposable.core.selector import Selector
from opposable.core.steps import Action, Step
from opposable.flows.grammar import CLOUD
from opposable.flows.kinds import SCRIPT, Later, filled
from opposable.flows.stage import Call, Stage
from opposable.screen.element import Element, Screen
from opposable.screen.labels import nearest
from opposable.screen.listing import describe
from opposable.screen.matching import reads
from opposable.screen.selecting import describe_selector, says, select, sought_text

_REQUEST_FIELDS = ("method", "url", "status", "body", "response")
_REQUEST_POLL = 0.1
_LISTED = 5


def awaited(stage: Stage, selector: Selector, seconds: float) -> tuple[Screen, Element]:
    for _ in stage.tries(seconds):
        if element := select(screen := stage.observe(), selector):
            return screen, element
    raise NotFound(f"Nothing matches {describe_selector(selector)}.", _nearest(screen, selector))


def holds(call: Call, option: str) -> bool:
    """A condition that is false is no failure, so it is not sent as a step."""
    stage, parts = call.stage, call.command.options.get(option, {})

    def part(name: str) -> Any:
        return filled(parts[name], stage.scripts.fill)

    def comes_true(selector: Selector, shown: bool) -> bool:
        return any(
            shown == (_toasted(stage, selector) or _shows(stage, selector))
            for _ in stage.tries(stage.patience(optional=True))
        )

    return (
        ("platform" not in parts or part("platform") == stage.platform)
        and ("true" not in parts or _truthy(computed(stage, parts["true"])))
        and ("visible" not in parts or comes_true(part("visible"), True))
        and ("notVisible" not in parts or comes_true(part("notVisible"), False))
    )


def computed(stage: Stage, written: str | Later) -> str:
    return stage.scripts.compute(_source(written))


def is_dark(stage: Stage) -> bool:
    return stage.client.state("theme", device=stage.device) == ["dark"]


def _source(written: str | Later) -> str:
    return str(written.parts.text) if isinstance(written, Later) else written


def _truthy(value: str) -> bool:
    with suppress(ValueError):
        return float(value) != 0
    return value.strip().lower() not in ("", "false", "undefined", "null")


def _shows(stage: Stage, selector: Selector) -> bool:
    return select(stage.observe(), stage.located(selector)) is not None


def _toasted(stage: Stage, selector: Selector) -> bool:
    """Maestro has a toast in its tree while it shows. Ours are events."""
    now = time.monotonic()
    return any(says(selector, toast) for toast, gone in stage.toasts.items() if gone > now)


def _nearest(screen: Screen, selector: Selector) -> str:
    near = "; ".join(map(describe, nearest(screen, sought_text(selector))))
    return near and f"Nearest: {near}"


def _wait(call: Call, present: str = "", absent: str = "") -> None:
    stage, timeout = call.stage, call.timeout
    if present in call and not _toasted(stage, selector := call.selector(present)):
        try:
            stage.send(Step(Action.WAIT, present=selector, timeout=timeout))
        except Unmet as unmet:
            raise Unmet(unmet.cause, _nearest(stage.observe(), selector)) from None
    if absent in call:
        try:
            stage.send(Step(Action.WAIT, absent=stage.located(call[absent]), timeout=timeout))
        except Unmet as unmet:
            raise Unmet(unmet.cause, f"Waited {timeout:.3g} s.") from None


def _assert_true(call: Call) -> None:
    source = _source(call.command.options["condition"])
    value = computed(call.stage, source)
    if not _truthy(value):
        raise Unmet(f"{source.strip()} is {value or 'empty'}.")
    if (SCRIPT.search(source) and not source.strip().endswith("}")) or len(
        SCRIPT.findall(source)
    ) > 1:
        call.stage.warnings.append("It is text, and so always true. Put all of it in one ${…}.")


def _assert_theme(call: Call) -> None:
    dark = is_dark(call.stage)
    if dark != (call.command.name == "assertDarkMode"):
        raise Unmet(f"The theme is {'dark' if dark else 'light'}.")


def _assert_request(call: Call) -> None:
    stage, wanted = call.stage, _wanted(call)
    for _ in stage.tries(call.timeout, _REQUEST_POLL):
        made = _requests(stage)
        for number in (
            n for n, one in made.items() if n not in stage.claimed and _fits(one, wanted)
        ):
            stage.claimed.add(number)
            return
    latest = "; ".join(map(_line, list(made.values())[-_LISTED:]))
    cure = (
        f"The latest: {latest}" if made else "None was seen: docs/network.md says how to send them."
    )
    raise Unmet(f"No request has {_said(wanted)}.", cure)


def _assert_no_request(call: Call) -> None:
    wanted = _wanted(call)
    for _ in call.stage.tries(call.get("timeout", 0), _REQUEST_POLL):
        for request in _requests(call.stage).values():
            if _fits(request, wanted):
                raise Unmet(f"A request has {_said(wanted)}: {_line(request)}")


def _wanted(call: Call) -> dict[str, str]:
    return {name: call[name] for name in _REQUEST_FIELDS if name in call}


def _requests(stage: Stage) -> dict[int, Request]:
    """Those that this flow's steps have caused, by their ids."""
    from opposable.journal.journal import Journal

    if not stage.records:
        return {}
    stage.client.state(device=stage.device)
    first = stage.records[0]
    with closing(Journal(stage.client.context.home)) as journal:
        stored = journal.requests(first.run)
    return {one.id: one.request for one in stored if (one.step or 0) >= first.id}


def _fits(request: Request, wanted: Mapping[str, str]) -> bool:
    url = urlsplit(request.url)
    forms = {
        "method": [request.method],
        "url": [request.url, request.url.partition("?")[0], url.path, f"{url.path}?{url.query}"],
        "status": [str(request.status), *["failed"] * request.failed],
        "body": [request.request_body],
        "response": [request.response_body],
    }
    return all(any(reads(pattern, form) for form in forms[n]) for n, pattern in wanted.items())


def _said(wanted: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {pattern}" for name, pattern in wanted.items())


def _line(request: Request) -> str:
    return f"{request.method} {request.url[:120]} {request.status or request.error}"


def _needs_cloud(call: Call) -> None:
    raise Unsupported(f"{call.command.name} needs Maestro's cloud.", "Use assertVisible or goal.")


CHECKS: dict[str, Callable[[Call], object]] = {
    "assertVisible": lambda call: _wait(call, present="target"),
    "assertNotVisible": lambda call: _wait(call, absent="target"),
    "extendedWaitUntil": lambda call: _wait(call, "visible", "notVisible"),
    "assertTrue": _assert_true,
    "assertRequest": _assert_request,
    "assertNoRequest": _assert_no_request,
    **dict.fromkeys(("assertDarkMode", "assertLightMode"), _assert_theme),
    **dict.fromkeys(CLOUD, _needs_cloud),
}
