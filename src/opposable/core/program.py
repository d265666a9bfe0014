"""How to start Opposable itself, from a package or from the one-file build."""

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen


def own_command(*words: str) -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, *words]
    # -P keeps the working folder off the path: a cloned repository must not supply our modules.
    return [sys.executable, "-P", "-m", "opposable", *words]


def module_command(module: str, *words: str) -> list[str]:
    """Runs one of our modules as a worker process."""
    flags = ["--module"] if getattr(sys, "frozen", False) else ["-P", "-m"]
    return [sys.executable, *flags, module, *words]


def start_module(module: str, env: Mapping[str, str], *words: str) -> "Popen[bytes]":
    """A worker that outlives a signal to our group, so it can clean up when its stdin closes."""
    import subprocess

    return subprocess.Popen(
        module_command(module, *words),
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def bundle_env() -> dict[str, str]:
    """Lets a worker that ends before we do share the one-file build's unpacked folder.

    Otherwise it unpacks its own, under a launcher process that a kill would hit in its stead.
    """
    ours = ("_PYI_", "LD_LIBRARY_PATH") if getattr(sys, "frozen", False) else ()
    return {name: text for name, text in os.environ.items() if name.startswith(ours)}
