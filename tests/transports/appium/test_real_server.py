"""Real Appium 3 with its fake driver, which proves sessions, framing, gestures and errors."""

import os
import subprocess
from contextlib import suppress

import httpx2
import pytest

import opposable
from opposable.core.errors import OpposableError
from tests import needs
from tests.doors import configure, end_host, eventually
from tests.phones import free_port

# The fake driver gives this file as the page source.
APP = """<hierarchy width="1080" height="1920">
<node class="android.widget.FrameLayout" package="com.example.fake" bounds="[0,0][1080,1920]">
<node class="android.widget.Button" text="OK" clickable="true" bounds="[100,200][300,280]"/>
</node></hierarchy>"""


@pytest.fixture(scope="module")
def appium(tmp_path_factory):
    program = needs.tool("appium/node_modules/.bin/appium", "appium")
    needs.program("node", "install Node.js 20")
    port, folder = free_port(), tmp_path_factory.mktemp("appium")
    (folder / "app.xml").write_text(APP)
    words = ["--address", "127.0.0.1", "--port", str(port), "--use-drivers", "fake"]
    words += ["--allow-insecure", "*:session_discovery", "--log-level", "error"]
    env = os.environ | {"APPIUM_HOME": str(program.parents[2])}
    with (
        subprocess.Popen(
            [program, *words], env=env, cwd=folder, stdin=subprocess.DEVNULL
        ) as server,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
    ):

        def ready():
            with suppress(httpx2.TransportError):
                return http.get("/status").is_success

        try:
            eventually(ready, 90)
            http.app = str(folder / "app.xml")
            yield http
        finally:
            server.terminate()


def connect(appium, home, path="", **capabilities):
    usual = {"platformName": "Fake", "automationName": "Fake", "app": appium.app}
    entry = {"url": f"{appium.base_url}{path}", "capabilities": usual | capabilities}
    configure(home, appium={"fake": entry})
    return opposable.connect("appium:fake")


def sessions(appium):
    return [session["id"] for session in appium.get("/appium/sessions").json()["value"]]


def test_a_session_from_start_to_release(appium, home):
    with connect(appium, home) as client:
        answer = client.look(image=True)
        assert "1 OK" in answer.text and answer.image
        client.do("tap", label="OK")
        client.do("pinch", value="out")
        (session,) = sessions(appium)
        log = appium.post(f"/session/{session}/se/log", json={"type": "actions"}).json()["value"]
        tap, pinch = log
        assert (tap[0]["actions"][0]["x"], tap[0]["actions"][0]["y"]) == (200, 240)
        assert len(pinch) == 2
        refusal = client.do("press", value="back", check=False)
        assert not refusal.ok and "can't do that" in refusal.text

        appium.delete(f"/session/{session}")
        assert "has ended" in client.do("tap", label="OK", check=False)
        assert not sessions(appium)
        client.look()
    end_host(home)
    assert not sessions(appium)


def test_a_wrong_path_and_a_missing_driver_are_explained(appium, home):
    with connect(appium, home, "/wd/hub") as client, pytest.raises(OpposableError, match="/wd/hub"):
        client.look()
    client = connect(appium, home, automationName="UiAutomator2")
    with client, pytest.raises(OpposableError, match="Could not find a driver"):
        client.look()


def test_a_mark_after_the_name_is_another_session(appium, home):
    with connect(appium, home) as client:
        for device in ("appium:fake", "appium:fake#2", "appium:fake#2"):
            assert client.look(device=device).device == device
        assert len(sessions(appium)) == 2
