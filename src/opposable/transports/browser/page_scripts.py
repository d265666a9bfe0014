"""The scripts that every document gets."""

import json
import secrets
from functools import cache
from importlib.resources import files

# Names our isolated world, its binding, and the events by which it asks the page's own world.
CHANNEL = f"opposable{secrets.token_hex(6)}"
_READER = (
    "dom",
    "watch",
    "styled",
    "meaning",
    "handles",
    "cover",
    "viewport",
    "controls",
    "modals",
    "nodes",
    "read",
    "forms",
    "act",
)


@cache
def _source(name: str) -> str:
    return (files("opposable.transports.browser") / "scripts" / f"{name}.js").read_text("utf-8")


def reader() -> str:
    body = "\n".join(map(_source, _READER))
    return f'((channel) => {{"use strict";\n{body}}})({json.dumps(CHANNEL)})'


def timers() -> str:
    return f"({_source('timers')})({json.dumps(CHANNEL)})"


def listeners() -> str:
    """Needs the console's own `getEventListeners`, and so can't be set to run in new documents."""
    return f"({_source('listeners')})({json.dumps(CHANNEL)}, getEventListeners)"
