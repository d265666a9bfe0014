import opposable
from tests.desktop import desktop  # noqa: F401
from tests.doors import run
from tests.flows.suites import play


def test_a_desktop_run_replays(tmp_path, desktop, monkeypatch):  # noqa: F811
    for name, value in desktop.env.items():
        if name != "OPPOSABLE_HOME":
            monkeypatch.setenv(name, value)
    with opposable.connect("desktop") as computer:
        computer.do("launch", value="galculator")
        for key in "7*6=":
            computer.do("tap", label=key)
        computer.do("stop", value="galculator")
    flow = tmp_path / "sum.yaml"
    run("export", "-o", flow)
    assert "assertVisible: '42'" in flow.read_text()
    flow.write_text(flow.read_text().replace("stopApp: false", "stopApp: true"))
    play(flow, device="desktop").all_passed()
