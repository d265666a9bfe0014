"""What pages print and throw, as lines for people and models."""

import re

from opposable.core.credentials import MASK, is_sensitive, mask_credentials
from opposable.core.records import Event, Happening
from opposable.screen.lines import quote
from opposable.transports.browser.cdp import Json

_MAX_LINE = 2000
_CAPTION = re.compile(r"^([\w.-]{1,64})$|([\w.-]{1,64}) ?[:=] ?$")  # console.log("token:", token)
_SENTENCE = re.compile(r"([^\W\d]+[:,]? ){2}\w")
_PLAIN = ("string", "number", "bigint")  # `token: undefined` is what one is debugging


def printed(event: Json) -> Event:
    shown: list[str] = []
    for remote in event["args"]:
        caption = _CAPTION.search(shown[-1][-70:]) if shown else None
        text, name = _show(remote), ""
        if caption:  # a bare word before a sentence is a tag: console.log("auth", "no such user")
            name = caption[2] or ("" if _SENTENCE.match(text) else caption[1])
        shown.append(_unless_secret(name, remote, text))
    text = mask_credentials(" ".join(shown)[: 2 * _MAX_LINE])
    return Event(Happening.LOG, f"{event['type']}: {' '.join(text[:_MAX_LINE].split())}")


def thrown(event: Json) -> Event:
    """Not a crash, which would fail the step: pages go on working, and most sites throw some."""
    details = event["exceptionDetails"]
    trace = f"{details['text']} {_show(details.get('exception', {}))}".strip()[: 4 * _MAX_LINE]
    trace = mask_credentials(trace)
    first = trace.partition("\n")[0].removeprefix("Uncaught ")[:150]
    return Event(Happening.REMARK, f"the page threw {quote(first)}", trace)


def _unless_secret(name: str, remote: Json, text: str) -> str:
    return MASK if text and remote.get("type") in _PLAIN and is_sensitive(name) else text


def _show(remote: Json) -> str:
    if remote.get("type") == "object" and remote.get("subtype") != "error" and "preview" in remote:
        fields = remote["preview"]["properties"]
        if remote.get("subtype") == "array":
            return f"[{', '.join(each.get('value', '') for each in fields)}]"
        values = (_unless_secret(each["name"], each, each.get("value", "")) for each in fields)
        pairs = (f"{each['name']}: {value}" for each, value in zip(fields, values, strict=True))
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value := remote.get("value"), bool):
        return str(value).lower()
    return str(
        remote.get(
            "description",
            value if value is not None else remote.get("subtype", remote.get("type", "")),
        )
    )
