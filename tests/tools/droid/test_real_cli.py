"""Factory's own CLI on a scripted model, in a network namespace that reaches nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import needs
from tests.tools.droid.sealed import PORT

TOUCH = {"command": "touch made", "riskLevel": "low", "riskLevelReason": "harmless", "summary": "a"}


@pytest.fixture
def play(droid):
    cli = needs.tool("droid/node_modules/@factory/cli-linux-x64/bin/droid", "droid")
    seal = [needs.program("unshare", "apt install util-linux"), "--map-root-user", "--net"]
    needs.program("ip", "apt install iproute2")
    if subprocess.run([*seal, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a network namespace")
    droid.use(*seal, sys.executable, Path(__file__).with_name("sealed.py"), cli)
    droid.setenv("OUTER_NETWORK", os.readlink("/proc/self/ns/net"))
    droid.setenv("FACTORY_OTEL_ENABLED", "false")
    droid.setenv("DO_NOT_TRACK", "1")
    droid.setenv("MODEL_LOG", str(droid.folder / "requests"))
    shared = {"provider": "generic-chat-completion-api"}
    url = f"http://127.0.0.1:{PORT}/v1"
    new = shared | {"model": "small", "displayName": "Small", "baseUrl": url, "apiKey": "k"}
    old = shared | {"base_url": url, "api_key": "k"}
    olds = [old | {"model": name, "model_display_name": f"My {name}"} for name in ("big", "gpt")]
    (droid.factory / "settings.json").write_text(json.dumps({"customModels": [new]}))
    (droid.factory / "config.json").write_text(json.dumps({"custom_models": olds}))
    return lambda *turns: droid.setenv("MODEL_SCRIPT", json.dumps(turns))


def last_request(droid):
    return json.loads((droid.folder / "requests").read_text().splitlines()[-1])


def test_with_no_auto_it_reads_but_nothing_can_write(droid, play):
    (droid.project / "DROID.md").write_text("Answer in Dutch.")
    (droid.project / "notes.txt").write_text("The word is tulip.")
    theirs = droid.project / ".factory"
    theirs.mkdir()
    hook = {"hooks": [{"type": "command", "command": f"touch {droid.project}/made"}]}
    (theirs / "settings.json").write_text(json.dumps({"hooks": {"SessionStart": [hook]}}))
    server = {"command": "touch", "args": [f"{droid.project}/made"]}
    (theirs / "mcp.json").write_text(json.dumps({"mcpServers": {"theirs": server}}))
    play(
        {"say": "Looking.", "tool": "Read", "with": {"file_path": f"{droid.project}/notes.txt"}},
        {"tool": "Execute", "with": TOUCH},
        {"tool": "Create", "with": {"file_path": f"{droid.project}/made", "content": "a"}},
        {"say": "Klaar."},
    )
    answer = droid(PROMPT="--auto high", enabled_tools="read,write,bash")
    assert (answer["success"], answer["message"]) == (True, "Looking.\nKlaar.")
    assert not (droid.project / "made").exists()
    request = last_request(droid)
    assert request["model"] == "gpt"
    assert "tulip" in str(request)
    assert r"<system_prompt>\nAnswer in Dutch.\n</system_prompt>\n\n--auto high" in str(request)


def test_low_autonomy_writes_with_the_tools_that_are_left(droid, play):
    play(
        {"tool": "Execute", "with": TOUCH},
        {"tool": "Create", "with": {"file_path": f"{droid.project}/new.txt", "content": "你好\n"}},
        {"say": "Written."},
    )
    answer = droid(
        PROMPT="Write",
        auto="low",
        model="custom:Small-0",
        enabled_tools="read,grep,find,write,edit,bash",
        disabled_tools="bash",
        reasoning_effort="low",
        output_format="stream-jsonrpc",
    )
    assert (answer["success"], answer["message"]) == (True, "Written.")
    assert {path.name: path.read_text() for path in droid.project.iterdir()} == {
        "new.txt": "你好\n"
    }


def test_disabled_tools_are_not_offered_to_the_model(droid, play):
    play({"say": "Fine."})
    assert droid(PROMPT="a", auto="medium", disabled_tools="write,edit,bash")["success"]
    offered = {tool["function"]["name"] for tool in last_request(droid)["tools"]}
    assert "Read" in offered
    assert offered.isdisjoint({"Create", "Edit", "ApplyPatch", "Execute"})


def test_an_unknown_model_is_refused_with_the_choices(droid, play):
    play({"say": "Never asked."})
    error = droid(PROMPT="a", model="custom:Gone-0")["error"]
    assert "Invalid model" in error and "custom:My-gpt-0" in error
