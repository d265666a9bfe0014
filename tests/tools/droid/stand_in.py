"""Stands in for the Droid CLI: records how it was called, then runs the code in $STAND_IN."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

RECORDS = Path(os.environ["STAND_IN_RECORDS"])
arguments = sys.argv[1:]
session = arguments[arguments.index("--session-id") + 1] if "--session-id" in arguments else "s-1"


def emit(kind, **fields):
    print(json.dumps({"type": kind, "session_id": session, **fields}), flush=True)


def say(text):
    emit("message", role="assistant", text=text)


def finish(text="Done."):
    say(text)
    emit("completion", finalText=text)


def hang():
    """With a child that left our session, and a grandchild that lost its parent too."""
    child = subprocess.Popen(["sleep", "120"], start_new_session=True)
    orphan = subprocess.check_output(
        ["sh", "-c", "sleep 120 >/dev/null 2>&1 & echo $!"], start_new_session=True
    )
    say("So far.")
    (RECORDS / "draft").write_text(json.dumps([os.getpid(), child.pid, int(orphan)]))
    (RECORDS / "draft").replace(RECORDS / "pids.json")
    time.sleep(120)


def await_go():
    while not (RECORDS / "go").exists():
        time.sleep(0.01)


called = {"arguments": arguments, "stdin": sys.stdin.buffer.read().decode(), "cwd": os.getcwd()}
(RECORDS / "call.json").write_text(json.dumps(called | {"env": dict(os.environ)}))
exec(os.environ.get("STAND_IN", "finish()"))
