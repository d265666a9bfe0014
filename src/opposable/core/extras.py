"""The libraries that a lean install leaves out, and the command that adds them."""

import sys
from importlib.util import find_spec
from pathlib import Path

from opposable.core.errors import Unsupported

# Each installer leaves a file of its own in the environment that it made.
_INSTALLERS = {
    "pipx_metadata.json": "pipx install --force",
    "uv-receipt.toml": "uv tool install --force",
}


def require(job: str, extra: str, *modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        ours = (install for mark, install in _INSTALLERS.items() if Path(sys.prefix, mark).exists())
        bundled = "The one-file build leaves it out. " if getattr(sys, "frozen", False) else ""
        raise Unsupported(
            f"{job} needs {' and '.join(missing)}, from the `{extra}` extra.",
            f'{bundled}In a clone of Opposable, run: {next(ours, "pip install")} ".[{extra}]"',
        )
