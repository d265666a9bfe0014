"""What every tool looks like to the MCP server and to the agent."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from msgspec import Struct

from opposable.core.records import StepRecord

Arguments = Mapping[str, Any]


class Picture(Struct, frozen=True):
    data: bytes
    mime: str = "image/jpeg"


class Result(Struct, frozen=True):
    text: str
    failed: bool = False
    pictures: tuple[Picture, ...] = ()
    device: str = ""  # whose screen `text` shows or changes
    whole: bool = False  # `text` holds that whole screen, so earlier ones can be forgotten
    steps: tuple[StepRecord, ...] = ()


async def ignore_progress(message: str) -> None:
    pass


class Call(Struct, frozen=True):
    arguments: Arguments
    reason: str = ""  # the model's, for the journal
    progress: Callable[[str], Awaitable[None]] = ignore_progress


class Tool(Struct, frozen=True):
    """`run` may raise `OpposableError`, and must clean up when its task is cancelled."""

    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[Call], Awaitable[Result]]
    group: str  # screen, files, shell, gateway or droid
    read_only: bool = False
    # What the person is shown before agreeing: a diff, a command. Else the arguments are shown.
    preview: Callable[[Arguments], str] | None = None
