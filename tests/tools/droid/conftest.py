import asyncio
import json
import os
import shlex
import sys
from pathlib import Path

import psutil
import pytest
import toon_format

from opposable.core.context import Context
from opposable.tools.droid.tool import droid_tools
from opposable.tools.tool import Call
from tests.doors import eventually


class Droid:
    """A project, a user's home and a CLI. Calling it calls the tool, and gives its fields."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.project, self.factory = folder, folder / "project", folder / ".factory"
        self.setenv = monkeypatch.setenv
        self.project.mkdir()
        self.factory.mkdir()
        monkeypatch.chdir(self.project)
        for name in ("DROID_MCP_CONFIG_PATH", "FACTORY_HOME_OVERRIDE", "FACTORY_API_KEY"):
            monkeypatch.delenv(name, raising=False)
        self.setenv("HOME", str(folder))
        self.setenv("STAND_IN_RECORDS", str(folder))
        self.use(sys.executable, "-S", Path(__file__).with_name("stand_in.py"))

    def use(self, *command):
        script = self.folder / "droid"
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        script.chmod(0o755)
        self.setenv("DROID_BIN", str(script))

    def plays(self, code):
        self.setenv("STAND_IN", code)

    def __call__(self, **arguments):
        [tool] = droid_tools(Context.current())
        result = asyncio.run(tool.run(Call(arguments)))
        fields = toon_format.loads(result.text)
        assert result.failed is not fields["success"]
        return fields

    @property
    def called(self):
        record = self.folder / "call.json"
        return json.loads(record.read_text()) if record.exists() else None

    def flag(self, name):
        arguments = self.called["arguments"]
        return arguments[arguments.index(name) + 1] if name in arguments else None

    def hanging(self):
        """The stand-in's process ids, once it hangs."""
        eventually((self.folder / "pids.json").exists)
        return json.loads((self.folder / "pids.json").read_text())

    def await_end_of(self, pids):
        def alive(pid):
            try:
                return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return False

        eventually(lambda: not any(map(alive, pids)))


@pytest.fixture
def droid(tmp_path, monkeypatch):
    if os.name != "posix":
        pytest.skip("the stand-in for the Droid CLI needs a POSIX shell")
    return Droid(tmp_path.resolve(), monkeypatch)
