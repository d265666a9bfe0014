"""Finds files by name, and lines by their text."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from opposable.core.errors import OpposableError
from opposable.core.masking import Masker
from opposable.tools.files.document import Document
from opposable.tools.files.folder import Folder

MOST_MATCHES = 100
SEARCH_SECS = 20
_AROUND = 100  # characters either side of a match
_SKIPPED = frozenset((".git", ".hg", ".svn", "node_modules", ".venv", "venv", "__pycache__"))


def search(folder: Folder, masker: Masker, text: str, glob: str, start: str) -> str:
    deadline = time.monotonic() + SEARCH_SECS
    found: list[str] = []
    for path in _files(folder, folder.resolve(start)):
        name = folder.name(path)
        if _fits(name, glob):
            with suppress(OpposableError, OSError):  # outside the folder, unreadable, or no text
                real = folder.resolve(str(path))
                found += (
                    _lines(name, masker.text(Document.read(real).plain), text) if text else [name]
                )
        if len(found) > MOST_MATCHES:
            return "\n".join([*found[:MOST_MATCHES], "[There are more. Narrow the search.]"])
        if time.monotonic() > deadline:
            return "\n".join([*found, f"[Stopped after {SEARCH_SECS} s. Give a path or a glob.]"])
    return "\n".join(found) or "Nothing matches."


def _files(folder: Folder, start: Path) -> Iterator[Path]:
    start.stat()  # a wrong path is an error, not an empty result
    if not start.is_dir():
        yield start
    for parent, folders, files in os.walk(start):
        kept = (name for name in folders if name not in _SKIPPED)
        folders[:] = sorted(name for name in kept if not folder.is_own(Path(parent, name)))
        yield from (Path(parent, name) for name in sorted(files))


def _fits(name: str, glob: str) -> bool:
    # Here `*` crosses folders, which is all that `**/` is for.
    pattern = glob.lower().removeprefix("./").replace("**/*", "*").replace("/**/", "*/")
    return not glob or fnmatchcase(f"/{name.lower()}", f"*/{pattern.removeprefix('**/')}")


def _lines(name: str, content: str, text: str) -> Iterator[str]:
    wanted = text.lower()
    if wanted in content.lower():
        for number, line in enumerate(content.split("\n"), 1):
            if (at := line.lower().find(wanted)) >= 0:
                shown = line[max(at - _AROUND, 0) : at + len(text) + _AROUND]
                yield f"{name}:{number}: {shown.strip()}"
