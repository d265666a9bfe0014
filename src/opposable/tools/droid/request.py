"""The tool's arguments: those of droid-mcp-rs, and three more for background tasks."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct, field

from opposable.core.errors import UsageError
from opposable.tools.tool import Arguments

Auto = Literal["low", "medium", "high"]
Effort = Literal["off", "none", "minimal", "low", "medium", "high", "xhigh", "max"]
Format = Literal["stream-json", "stream-jsonrpc"]
# Goes on the command line, so it must not pass for a flag, nor for syntax in an npm .cmd shim.
Word = Annotated[str, Meta(max_length=2000, pattern=r'\A(?!-)[^"&|<>^\x00-\x1f]*\Z')]
Location = Annotated[str, Meta(max_length=4096, pattern=r"\A[^\x00]*\Z")]


class Request(Struct, frozen=True, forbid_unknown_fields=True):
    prompt: str = field(default="", name="PROMPT")
    file: Location = ""
    session_id: Word = field(default="", name="SESSION_ID")
    cwd: Location = ""
    auto: Auto | None = None
    model: Word = ""
    reasoning_effort: Effort | None = None
    use_spec: bool = False
    spec_model: Word = ""
    skip_permissions_unsafe: bool = False
    # Both give the same result, so the CLI is always asked for stream-json. With stream-jsonrpc,
    # Droid 0.225 takes low autonomy without being given any.
    output_format: Format | None = None
    enabled_tools: Word = ""
    disabled_tools: Word = ""
    timeout_secs: Annotated[float, Meta(ge=0)] = 0
    background: bool = False
    collect: str = ""
    cancel: str = ""


def parse_request(arguments: Arguments) -> Request:
    given = {name: value for name, value in arguments.items() if value not in (None, "")}
    try:
        request = msgspec.convert(given, Request, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"Wrong arguments: {error}.", "See the tool's schema.") from None
    jobs = (request.prompt.strip(), request.file, request.collect, request.cancel)
    if sum(map(bool, jobs)) != 1:
        raise UsageError(
            "Give exactly one of PROMPT and file.",
            "Or, for a task already started, only collect or cancel.",
        )
    if request.auto and request.skip_permissions_unsafe:
        raise UsageError("skip_permissions_unsafe can't go with auto.", "Give one of them.")
    return request


def schema(models: Sequence[str]) -> dict[str, Any]:
    def one(kind: str, description: str = "", choices: Any = None) -> dict[str, Any]:
        entry = {"type": kind, "description": description, "enum": list(get_args(choices))}
        return {key: value for key, value in entry.items() if value}

    return {
        "type": "object",
        "properties": {
            "PROMPT": one("string", "The task"),
            "file": one("string", "Or a file in cwd that holds it"),
            "SESSION_ID": one("string", "Continue this session"),
            "cwd": one("string"),
            "auto": one("string", "Omit: read only. low: edit. medium: build, commit", Auto),
            "model": one("string", f"Custom: {', '.join(models)}" if models else ""),
            "reasoning_effort": one("string", choices=Effort),
            "use_spec": one("boolean", "Plan first"),
            "spec_model": one("string"),
            "skip_permissions_unsafe": one("boolean"),
            "output_format": one("string", choices=Format),
            "enabled_tools": one("string", "Only these, like read,grep,find"),
            "disabled_tools": one("string", "Like write,edit,bash"),
            "timeout_secs": one("integer", "Default 600"),
            "background": one("boolean", "Return a TASK_ID at once"),
            "collect": one("string", "Wait for this TASK_ID, or `last`"),
            "cancel": one("string", "End this TASK_ID"),
        },
    }
