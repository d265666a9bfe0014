"""Finds the JavaScript in flows that could never run, without running any."""

from collections.abc import Iterable, Iterator

from opposable.flows.kinds import SCRIPT
from opposable.flows.parser import Flow, Script, walk
from opposable.flows.scripts import NAME
from opposable.flows.source import Item, shown


def syntax_faults(flows: Iterable[Flow]) -> list[str]:
    """These are notes: Maestro finds out only when it comes to one, and it may never."""
    places = {code: place for flow in flows for place, code in _code(flow)}
    if not places:
        return []
    import _quickjs

    context = _quickjs.Context()
    context.set_time_limit(1)
    context.set_memory_limit(64 * 1024 * 1024)
    compile_ = context.eval("(code) => void Function(code)")
    faults = []
    for code, place in places.items():
        try:
            compile_(code)
        except (_quickjs.JSException, ValueError) as error:
            faults.append(f"{place}: {str(error).splitlines()[0]}")
    return faults


def _code(flow: Flow) -> Iterator[tuple[str, str]]:
    for command in walk((*flow.on_start, *flow.commands, *flow.on_complete)):
        if isinstance(script := command.options.get("file"), Script):
            yield shown(script.path), script.text
        yield from _inline(command.item)


def _inline(item: Item) -> Iterator[tuple[str, str]]:
    if isinstance(item.value, dict):
        for name, part in item.value.items():
            yield from _inline(part) if name != "commands" else ()
    elif isinstance(item.value, str) and "${" in item.value:
        for escape, code in SCRIPT.findall(item.value):
            if not (escape or NAME.fullmatch(code)):
                yield item.place, code
