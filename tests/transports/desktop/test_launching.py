import os

import psutil

import opposable
from tests import needs
from tests.desktop import INSTALL, until
from tests.doors import configure, end_host, run


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def front_process(desktop):
    return psutil.Process(int(desktop.run("xdotool", "getactivewindow", "getwindowpid")))


def test_launch_starts_or_raises_and_stop_closes(desktop, home, monkeypatch):
    needs.program("mousepad", INSTALL)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-apps")
    with opposable.connect("desktop") as computer:
        assert "No window is in front" in computer.look().text
        assert "Mousepad" in computer.query("apps").text
        computer.do("launch", value="Mousepad")
        editor = front_process(desktop)
        assert "OPENAI_API_KEY" not in editor.environ()
        assert "Untitled 1" in computer.do("launch", value="galculator").text  # named as also open
        computer.do("launch", value="untitled 1")
        assert front_process(desktop) == editor
        computer.do("launch", value="galculator")
        computer.do("stop", value="galculator", gone="galculator")
    end_host(home)
    assert editor.status() != psutil.STATUS_ZOMBIE
    assert front_process(desktop) == editor


def test_launch_runs_no_command_and_no_denied_app(desktop, home, monkeypatch):
    ran = desktop.home / "ran"
    tools = desktop.home / "bin"
    for name in ("vault-bin", "reboot", "mark"):
        script(tools / name, f"touch {ran}")
    script(tools / "broken", "echo no such library >&2; exit 3")
    entry = desktop.home / ".local/share/applications/org.example.Safe.desktop"
    script(entry, f"[Desktop Entry]\nName=My Safe\nExec={tools}/vault-bin %U")
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    configure(home, deny={"apps": ["vault-bin"], "commands": ["mark"]})
    with opposable.connect("desktop") as computer:

        def refusal(value, action="launch"):
            answer = computer.do(action, value=value, check=False)
            assert not answer.ok
            return answer.text

        for name in ("my safe", "safe", "mark"):
            assert "Denied" in refusal(name)
        for name in (f"touch {ran}", f"true; touch {ran}", f"{tools}/reboot", "reboot"):
            assert "There is no app" in refusal(name)
        assert "not opened" in refusal(f"file://{tools}/mark", "open")
        assert "not a URL" in refusal("--help", "open")
        assert "exit code 3.\nno such library" in refusal("broken")
    assert not ran.exists()


def test_open_hands_a_link_to_the_system_as_one_word(desktop, monkeypatch):
    script(desktop.home / "bin/xdg-open", 'printf %s "$1" > opened')
    monkeypatch.setenv("PATH", f"{desktop.home}/bin:{os.environ['PATH']}")
    url = "shop://cart?q=$(id);a b"
    with opposable.connect("desktop") as computer:
        computer.do("open", value=url)
    assert until((desktop.home / "opened").read_text) == url


def test_a_client_that_was_given_no_display_finds_the_users_session(
    desktop, form, home, monkeypatch
):
    for name in ("DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"):
        monkeypatch.delenv(name)
    assert "checkbox Agree" in run("look", "-d", "desktop").stdout

    homeless = run("look", "-d", "desktop", env={"HOME": str(desktop.folder)})
    assert homeless.returncode == 1
    assert "Pass DISPLAY" in homeless.stdout + homeless.stderr

    end_host(home)
    desktop.start("sleep", "60", env={"DISPLAY": ":777"})
    torn = run("look", "-d", "desktop")
    assert "several desktops" in torn.stdout + torn.stderr
