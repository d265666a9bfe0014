import io
import json
import subprocess
import sys

import pytest
from PIL import Image

from opposable.cli.main import COMMANDS
from tests.doors import configure, run


@pytest.fixture(autouse=True)
def shop(home):
    configure(home, device="practice", practice={"app": "shop", "change": 0.02})


def test_a_session_at_the_command_line(tmp_path):
    screen = json.loads(run("look", "--json", "--image", tmp_path / "shot.jpg").stdout)
    assert list(screen) == ["device", "app", "size", "scale", "elements"]
    assert list(Image.open(tmp_path / "shot.jpg").size) == screen["size"]
    switch = next(one for one in screen["elements"] if one["role"] == "switch")
    assert list(switch) == ["number", "role", "label", "value", "states", "bounds", "point"]

    assert "= on" in run("do", "tap", switch["number"]).stdout
    assert "= off" in run("do", "tap", "--at", "{},{}".format(*switch["point"])).stdout
    assert "Email = ada@example.com" in run("do", "type", "Email", "ada@example.com").stdout
    steps = [{"action": "type", "label": "Password", "value": "not-the-one"}]
    assert run("do", "-", input=json.dumps(steps)).returncode == 0
    assert "Wrong password" in run("-d", "practice", "do", "tap", "Sign in").stdout
    assert "type 'Password' '•••': ok" in run("query", "history").stdout

    (listed,) = json.loads(run("runs", "--json").stdout)
    assert (listed["kind"], listed["device"], listed["steps"]) == ("cli", "practice", 5)
    shown = run("runs", listed["id"]).stdout
    assert "tap 'Remember me' ({},{})".format(*switch["point"]) in shown and "not-the" not in shown


def test_exit_codes():
    assert run("do", "tap", "Nowhere").returncode == 1
    for words in (
        ["do", "fly"],
        ["do", "tap", "Sign", "in"],
        ["look", "-d", "toaster"],
        ["runs", 9],
        ["runs", f"--delete={-(10**20)}"],
    ):
        done = run(*words)
        assert done.returncode == 2 and done.stderr and "Traceback" not in done.stderr


def test_debug_keeps_a_numbered_screenshot_of_each_step(home):
    (step,) = json.loads(run("do", "tap", "Browse as guest", "--debug", "--json").stdout)["steps"]
    before, after = ((home / "pictures" / step[end]).read_bytes() for end in ("before", "after"))
    assert before != after and Image.open(io.BytesIO(after)).format == "JPEG"


def test_a_deleted_run_does_not_stop_the_client_that_was_writing_it():
    run("look")
    assert run("runs", "--delete", 1).returncode == 0
    assert run("do", "tap", "Remember me").returncode == 0
    assert [one["id"] for one in json.loads(run("runs", "--json").stdout)] == [2]


def test_a_command_loads_nothing_heavy():
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from opposable.cli.main import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "do", "press", "home"], capture_output=True
    )
    assert done.returncode == 0
    loaded = set(done.stderr.decode().split())
    assert not loaded & {"PIL", "mcp", "openai", "pydantic", "numpy", "opposable.transports"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(name):
    assert "Example" in run(name, "--help").stdout


def test_the_demo_orders_a_teapot(home):
    configure(home, practice={"change": 0.02})
    done = run("demo")
    assert done.returncode == 0 and "Order placed" in done.stdout
