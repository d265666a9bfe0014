"""The least that an MCP client can be, so that the client adds nothing to anyone's time."""

import contextlib
import itertools
import json
import os
import queue
import signal
import subprocess
import threading

SECONDS = 90
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class Failed(Exception):
    """A tool gave no answer, an error, or a wrong answer."""


class Server:
    def __init__(self, command, env, cwd):
        self._ids, self._lines = itertools.count(1), queue.SimpleQueue()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, env=env, cwd=cwd, start_new_session=True, **pipes)
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            self.instructions = self.ask("initialize", _HELLO).get("instructions", "")
            self._send(method="notifications/initialized")
            self.tools = self.ask("tools/list", {})["tools"]
        except Failed:
            self.close()
            raise

    def ask(self, method, params):
        id = next(self._ids)
        self._send(id=id, method=method, params=params)
        while True:
            try:
                message = json.loads(self._lines.get(timeout=SECONDS))
            except (queue.Empty, ValueError):
                raise Failed(f"no answer to {params.get('name', method)}") from None
            if message.get("id") == id and "method" not in message:
                if "error" in message:
                    raise Failed(message["error"].get("message"))
                return message["result"]

    def close(self):
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            self.process.stdin.close()
            self.process.wait(3)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _send(self, **message):
        with contextlib.suppress(OSError):  # a server that has died fails the next read
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()

    def _listen(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")
