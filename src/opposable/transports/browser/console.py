"""What pages print and throw, as lines for people and models."""

from opposable.core.records import Event, Happening
from opposable.screen.lines import quote
from opposable.transports.browser.cdp import Json

_MAX_LINE = 2000


def printed(event: Json) -> Event:
    text = " ".join(map(_show, event["args"]))
    return Event(Happening.LOG, f"{event['type']}: {' '.join(text[:_MAX_LINE].split())}")


def thrown(event: Json) -> Event:
    """Not a crash, which would fail the step: pages go on working, and most sites throw some."""
    details = event["exceptionDetails"]
    trace = f"{details['text']} {_show(details.get('exception', {}))}".strip()[: 4 * _MAX_LINE]
    first = trace.partition("\n")[0].removeprefix("Uncaught ")[:150]
    return Event(Happening.REMARK, f"the page threw {quote(first)}", trace)


def _show(remote: Json) -> str:
    if remote.get("type") == "object" and remote.get("subtype") != "error" and "preview" in remote:
        fields = remote["preview"]["properties"]
        if remote.get("subtype") == "array":
            return f"[{', '.join(each.get('value', '') for each in fields)}]"
        return "{" + ", ".join(f"{each['name']}: {each.get('value', '')}" for each in fields) + "}"
    if isinstance(value := remote.get("value"), bool):
        return str(value).lower()
    return str(
        remote.get(
            "description",
            value if value is not None else remote.get("subtype", remote.get("type", "")),
        )
    )
