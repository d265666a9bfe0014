"""MCP servers to put under `mcpServers`."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.doors import COMMAND

TOKEN = "token-of-the-test-server"


def stub(*tools, **settings):
    script = Path(__file__).with_name("stub_server.py")
    return {"command": sys.executable, "args": ["-S", str(script), *tools], **settings}


@contextmanager
def over_http(*words, port=0):
    """The base URL of `opposable mcp --http`."""
    command = [*COMMAND, "mcp", "--http", "--port", str(port), *map(str, words)]
    env = os.environ | {"OPPOSABLE_TOKEN": TOKEN}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            lines = (re.search(r"http://[\d.:]+", line) for line in server.stderr)
            yield next(filter(None, lines))[0]
        finally:
            server.terminate()
            server.communicate(timeout=30)
