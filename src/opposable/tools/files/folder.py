"""Which paths the file tools may touch."""

import os
from pathlib import Path

from opposable.core.context import Context
from opposable.core.errors import Refused, UsageError


class Folder:
    def __init__(self, context: Context) -> None:
        self.root = Path(context.cwd).resolve()
        home = context.home
        # These hold the stop, the deny list and the keys.
        own = (str(home.config_folder), str(home.data), context.config_file)
        self._own = [_blind(os.path.realpath(path)) for path in own if path]

    def resolve(self, written: str) -> Path:
        """Where it really leads, through every symlink."""
        try:
            path = Path(os.path.realpath(self.root / os.path.expanduser(written)))
        except ValueError:
            raise UsageError(f"{written!r} is not a path.", "Give one like src/app.py.") from None
        if not path.is_relative_to(self.root):
            raise Refused(
                f"{written} leads outside the working folder.", f"Stay inside {self.root}."
            )
        if self.is_own(path):
            raise Refused(
                f"{written} is one of Opposable's own files.", "Only the user may open those."
            )
        return path

    def is_own(self, path: Path) -> bool:
        return any(map(_blind(path).is_relative_to, self._own))

    def name(self, path: Path) -> str:
        return os.fsencode(path.relative_to(self.root).as_posix()).decode(errors="replace")


def _blind(path: str | Path) -> Path:
    return Path(str(path).casefold())  # as macOS and Windows compare names
