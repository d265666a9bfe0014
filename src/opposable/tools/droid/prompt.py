"""The text that Droid is given: DROID.md, then the task."""

import codecs
import json
from pathlib import Path

from opposable.core.errors import Refused, UsageError
from opposable.tools.droid.request import Request

MAX_CONTEXT = 1 << 20
MAX_TASK = 10 << 20


def compose(request: Request, folder: Path, working: Path) -> tuple[bytes, list[str]]:
    """The prompt in UTF-8, and any warnings. `working` is this server's own folder."""
    task = _task_in(request.file, folder, working) if request.file else request.prompt
    encoded = task.encode(errors="replace")
    if len(encoded) > MAX_TASK:
        raise UsageError("The task is over 10 MB.", "Name the files that Droid should read.")
    context, warnings = _context(folder)
    if context := context.strip():
        encoded = f"<system_prompt>\n{context}\n</system_prompt>\n\n".encode() + encoded
    return encoded, warnings


def cut(text: str, limit: int) -> str:
    """At most `limit` bytes of UTF-8, ending on a whole character."""
    return text.encode(errors="replace")[:limit].decode(errors="ignore")


def _task_in(name: str, folder: Path, working: Path) -> str:
    path = (folder / Path(name).expanduser()).resolve()
    if not path.is_relative_to(folder) and not path.is_relative_to(working.resolve()):
        raise Refused(f"{path} is outside {folder}.", "Move it there, or send its text as PROMPT.")
    if not path.is_file():
        raise UsageError(f"There is no file {path}.", "`file` is relative to cwd.")
    try:
        task = _read(path, MAX_TASK)
    except UnicodeError:
        raise UsageError(f"{path} is not Unicode text.", "Save it as UTF-8.") from None
    if not task.strip():
        raise UsageError(f"{path} is empty.", "Write the task in it.")
    return task


def _context(folder: Path) -> tuple[str, list[str]]:
    path = folder / "DROID.md"
    try:
        whole = _read(path, MAX_CONTEXT) if path.is_file() else ""
    except UnicodeError:
        return "", ["DROID.md was skipped: it is not Unicode text. Save it as UTF-8."]
    except OSError as error:
        return "", [f"DROID.md was skipped: {error.strerror}."]
    kept = cut(whole, MAX_CONTEXT)
    return kept, [] if kept == whole else ["DROID.md is over 1 MB, and was truncated there."]


def _read(path: Path, limit: int) -> str:
    """All of the file, or else more of it than `limit` bytes of UTF-8 can hold."""
    enough = 8 * (limit + 2)  # a line break takes 8 bytes in UTF-32 with CRLF
    with path.open("rb") as file:
        content = file.read(enough)
    decoder = codecs.getincrementaldecoder(json.detect_encoding(content))()
    return decoder.decode(content, final=len(content) < enough).replace("\r\n", "\n")
