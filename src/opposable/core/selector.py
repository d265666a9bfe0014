"""A flow's way of naming an element, with Maestro's meaning. `screen/selecting.py` matches it."""

from msgspec import Struct


class Selector(Struct, frozen=True, omit_defaults=True):
    text: str | None = None
    id: str | None = None
    index: int | None = None
