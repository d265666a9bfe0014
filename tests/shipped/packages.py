"""Installs a wheel and a git URL outside the checkout, each way on each Python, and runs the demo.

A Python that is not on the PATH as python3.N skips. The git URL gives the last commit.
"""

import os
import subprocess
import sys

import pytest
from PIL import Image

from tests import needs


def run(*words, cwd, **env):
    done = subprocess.run(
        list(map(str, words)),
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in env.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stdout + done.stderr


def must(*words, **settings):
    status, said = run(*words, **settings)
    assert status == 0, said
    return said


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    """A folder with pipx, uv and our wheel."""
    folder = tmp_path_factory.mktemp("tools")
    must(sys.executable, "-m", "venv", folder, cwd=folder)
    must(folder / "bin/pip", "install", "pipx", "uv", cwd=folder)
    must(folder / "bin/pip", "wheel", "--no-deps", needs.ROOT, cwd=folder)
    return folder


def by_pip(tools, python, source, place):
    must(python, "-m", "venv", "env", cwd=place)
    must(place / "env/bin/pip", "install", "--no-compile", source, cwd=place)
    return [place / "env/bin/opposable"]


def by_pipx(tools, python, source, place):
    folders = {"PIPX_HOME": place, "PIPX_BIN_DIR": place / "bin", "PIPX_MAN_DIR": place / "man"}
    must(tools / "bin/pipx", "install", "--python", python, source, cwd=place, **folders)
    return [place / "bin/opposable"]


def by_uvx(tools, python, source, place):
    cache = ["--cache-dir", tools / "cache"]
    return [tools / "bin/uvx", *cache, "--python", python, "--from", source, "opposable"]


@pytest.mark.timeout(900)
@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("install", [by_pip, by_pipx, by_uvx])
def test_the_demo_runs(tools, install, source, version, tmp_path):
    python = needs.program(f"python{version}", "put it on the PATH")
    sources = {"wheel": next(tools.glob("*.whl")), "git": f"git+{needs.ROOT.as_uri()}"}
    opposable = install(tools, python, sources[source], tmp_path)
    assert "The teapot is ordered" in must(*opposable, "demo", cwd=tmp_path)

    # The lean install names the command that adds what it lacks.
    Image.radial_gradient("L").save(tmp_path / "x.png")
    _, said = run(*opposable, "do", "-d", "practice", "tap", "image:x.png", cwd=tmp_path)
    assert '".[ocr]"' in said and ("pipx install" in said) == (install is by_pipx), said

    status, said = run(*opposable, "install", "cursor", "--skill", cwd=tmp_path, HOME=tmp_path)
    assert "lies in a cache" in said if install is by_uvx else status == 0, said
