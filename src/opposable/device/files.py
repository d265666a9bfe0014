"""The files that a step names."""

from pathlib import Path

from opposable.core.context import Context
from opposable.core.errors import Refused


def working_file(name: str, context: Context, confined: bool = True) -> Path:
    """`confined` is for what leaves this machine: a page must not talk a model out of ~/.ssh."""
    folder = Path(context.cwd).resolve()
    try:
        path = (folder / Path(name).expanduser()).resolve()
        exists = path.exists()
    except (OSError, ValueError, RuntimeError):
        raise Refused(f"{name[:200]!r} is not a path.", "Name a file.") from None
    if confined and not path.is_relative_to(folder):
        raise Refused(f"{name!r} is outside the working folder.", f"Copy it into {folder}.")
    if not exists:
        raise Refused(f"There is no file {name!r}.", f"Paths start from {folder}.")
    return path
