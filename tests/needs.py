"""Skips a test whose system program or corpus is missing, and says what to install."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TOOLS = ROOT / ".tools"  # what the scripts in .ci/install.d put beside the checkout


def program(name, install):
    found = shutil.which(name)
    if not found:
        pytest.skip(f"needs {name}: {install}")
    return found


def tool(path, script):
    """A file under .tools, which `.ci/install.d/SCRIPT` installs."""
    if not (TOOLS / path).exists():
        pytest.skip(f"needs .tools/{path}: run .ci/install.d/{script}")
    return TOOLS / path


def corpus(*parts):
    folder = Path(os.environ.get("OPPOSABLE_CORPUS", ROOT.parent / "shared" / "corpus"))
    if not folder.is_dir():
        pytest.skip("needs the corpus: put it in ../shared/corpus, or set OPPOSABLE_CORPUS")
    return folder.joinpath(*parts)
