"""How to start Opposable itself, from a package or from the one-file build."""

import os
import sys


def own_command(*words: str) -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, *words]
    # -P keeps the working folder off the path: a cloned repository must not supply our modules.
    return [sys.executable, "-P", "-m", "opposable", *words]


def module_command(module: str, *words: str) -> list[str]:
    """Runs one of our modules as a worker process."""
    flags = ["--module"] if getattr(sys, "frozen", False) else ["-P", "-m"]
    return [sys.executable, *flags, module, *words]


def bundle_env() -> dict[str, str]:
    """Lets a worker that ends before we do share the one-file build's unpacked folder.

    Otherwise it unpacks its own, under a launcher process that a kill would hit in its stead.
    """
    ours = ("_PYI_", "LD_LIBRARY_PATH") if getattr(sys, "frozen", False) else ()
    return {name: text for name, text in os.environ.items() if name.startswith(ours)}
