"""Uses what `make binary` built, with no Python on the PATH. pytest runs this only when named."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from opposable.cli.main import COMMANDS
from tests.doors import configure, end_host, eventually, host_process
from tests.model import do, scripted
from tests.needs import ROOT
from tests.site import LOOPBACK_ONLY, need_browser, site  # noqa: F401

NAME = "opposable.exe" if sys.platform == "win32" else "opposable"
FILE, FOLDER = ROOT / "dist" / NAME, ROOT / "dist" / "opposable-folder" / NAME
LINUX = sys.platform == "linux"
CANVAS = """<button onclick="this.textContent = 'Pressed'">Press</button><canvas></canvas><script>
const pen = document.querySelector("canvas").getContext("2d");
pen.font = "32px sans-serif"; pen.fillText("Only pixels", 20, 60)</script>"""


@pytest.fixture(scope="session")
def bare_path(tmp_path_factory):
    """The PATH without Python and adb, which the build must bring itself."""
    unwanted, links = ("python", "adb"), tmp_path_factory.mktemp("path")
    folders = [links]
    for folder in filter(Path.is_dir, map(Path, os.get_exec_path())):
        names = os.listdir(folder)
        if not any(name.startswith(unwanted) for name in names):
            folders.append(folder)
        elif str(folder) in os.defpath.split(os.pathsep):
            for name in set(names) - set(os.listdir(links)):
                if not name.startswith(unwanted):
                    (links / name).symlink_to(folder / name)
    path = os.pathsep.join(map(str, folders))
    assert not any(shutil.which(name, path=path) for name in ("python", "python3", "adb"))
    return path


@pytest.fixture(autouse=True)
def unpacked(bare_path, home, tmp_path_factory, monkeypatch):
    """Where the file unpacks itself. Nothing may stay there."""
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("PATH", bare_path)
    for name in ("TMPDIR", "TMP"):
        monkeypatch.setenv(name, str(folder))
    yield folder
    end_host(home)
    eventually(lambda: not list(folder.glob("_MEI*")))


def run(*words, program=FILE, status=0, env=None):
    done = subprocess.run(
        [program, *words],
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=170,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@contextmanager
def first_line_of(*words):
    with subprocess.Popen([FOLDER, *words], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def test_it_is_under_80_mb():
    assert FILE.stat().st_size < 80_000_000


@pytest.mark.parametrize("program", [FILE, FOLDER], ids=["file", "folder"])
def test_the_demo(program):
    assert "The teapot is ordered" in run("demo", program=program)


def test_every_command_loads_and_is_completed():
    for name in COMMANDS:
        assert "Example" in run(name, "--help", program=FOLDER)
    env = {"_OPPOSABLE_COMPLETE": "bash_complete", "COMP_WORDS": "opposable doc", "COMP_CWORD": "1"}
    assert run(env=env) == "plain,doctor\n"


def test_a_browser_step_and_ocr_in_a_host_that_outlives_the_command(home, site):  # noqa: F811
    need_browser()
    configure(home, browser=LOOPBACK_ONLY)
    run("do", "-d", "browser", "open", site.page(CANVAS))
    host = host_process(home)
    run("do", "tap", "Press", "--expect", "Pressed")
    run("do", "wait", "--expect", "Only pixels", "--timeout", "120")
    assert host_process(home) == host


def test_flows_and_a_script_that_never_ends(tmp_path):
    run("test", ROOT / "examples", "-d", "practice")
    flow = tmp_path / "endless.yaml"
    flow.write_text("appId: com.example.shop\n---\n- evalScript: ${while (true);}\n")
    said = run("test", flow, "-d", "practice", "--script-timeout", "3", status=1)
    assert "ran out of time" in said


def test_the_agent(home):
    with scripted(do({"action": "launch", "value": "Shop"}), "Shop is open.") as model:
        configure(home, model=model.config)
        assert "Shop is open." in run("run", "Open Shop", "-d", "practice", "--trust")
    assert "Sign in" in model.prompts[1].last


def test_the_dashboard():
    with first_line_of("dashboard", "--port", "0", "--no-open") as link:
        opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        with opener.open(link, timeout=60) as page:
            assert b"<title>" in page.read()


def test_a_config_beside_it_is_used_and_install_names_the_file(tmp_path):
    copy = shutil.copy2(FILE, tmp_path)
    configure(tmp_path, device="practice")
    assert "Shop" in run("look", program=copy)
    user = dict.fromkeys(("HOME", "USERPROFILE"), str(tmp_path))
    run("install", "cursor", "--skill", program=copy, env=user)
    entry = json.loads((tmp_path / ".cursor/mcp.json").read_text())["mcpServers"]["opposable"]
    assert Path(entry["command"]).samefile(copy) and entry["args"] == ["mcp"]


def test_its_own_adb_carries_the_jar_and_outlives_the_unpacked_folder(home, monkeypatch):
    for name in ("HOME", "USERPROFILE", "ANDROID_HOME", "ANDROID_SDK_ROOT"):
        monkeypatch.setenv(name, str(home))
    for name in ("ADB_MDNS", "ADB_EMU", "ADB_USB", "ADB_LOCAL_TRANSPORT_MAX_PORT"):
        monkeypatch.setenv(name, "0")  # it looks for no other device
    with first_line_of("practice", "--json") as told:
        try:
            said = run("look", "-d", f"android:{json.loads(told)['adbd'][0]}")
            assert "Shop" in said and "stock" not in said
            end_host(home)
        finally:
            [adb] = (home / "adb").glob("*/adb" + Path(NAME).suffix)
            serving = [p.info["exe"] for p in psutil.process_iter(["exe"])].count(str(adb))
            subprocess.run([adb, "kill-server"], timeout=30)
    assert serving == 1


if LINUX:
    from tests.desktop import desktop  # noqa: F401

    def test_children_get_the_users_library_path():
        said = run("tools", "call", "shell", "command=env", env={"LD_LIBRARY_PATH": "/mine"})
        assert "\nLD_LIBRARY_PATH=/mine\n" in f"\n{said}" and "_MEI" not in said

    def test_the_desktop(desktop):  # noqa: F811
        env = {
            name: desktop.env[name]
            for name in ("DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS")
        }
        desktop.start("mousepad")
        desktop.await_window("Mousepad")
        assert "File" in run("look", "-d", "desktop", env=env)

    def test_a_double_click_opens_the_chat_in_a_terminal(tmp_path):
        terminal = tmp_path / "xterm"
        terminal.write_text('#!/bin/sh\necho "$@" "[$LD_LIBRARY_PATH]"\n')
        terminal.chmod(0o755)
        env = {"PATH": str(tmp_path), "DISPLAY": ":99", "LD_LIBRARY_PATH": ""}
        assert run(env=env) == f"-e {FILE} chat []\n"
