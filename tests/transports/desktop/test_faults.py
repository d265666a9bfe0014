"""What goes wrong on a real desktop: hangs, crashes, thieves of the focus, and the stop."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import opposable
from opposable.core.context import Context
from opposable.core.errors import Refused, Stopped
from opposable.core.geometry import Point
from opposable.transports import primitives as p
from opposable.transports.desktop import hotkey
from opposable.transports.desktop.transport import DesktopTransport
from tests import needs
from tests.desktop import INSTALL, SYSTEM_PYTHON, until
from tests.doors import configure, host_process, run


@pytest.fixture
def transport(desktop):
    made = DesktopTransport("", Context.current())
    made.open()
    yield made
    made.close()


def workers(parent):
    return [one for one in parent.children() if one.cmdline()[-1].endswith("desktop.worker")]


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_hung_app_gets_no_input_and_can_be_stopped(desktop, computer, form):
    computer.look()
    form.process.send_signal(signal.SIGSTOP)
    answer = computer.do("press", value="a", check=False)
    assert not answer.ok
    assert "not responding" in answer.text
    form.process.send_signal(signal.SIGCONT)
    computer.do("type", label="Name", value="b")
    assert form.last("name") == "b"

    form.process.send_signal(signal.SIGSTOP)
    computer.do("stop", value="Form")
    assert form.process.wait(10) == -signal.SIGKILL


def test_a_crash_is_reported(desktop, computer, form):
    needs.program("galculator", INSTALL)
    assert "has quit" in computer.do("tap", label="Crash").text
    computer.do("launch", value="galculator")
    pid = int(desktop.run("xdotool", "getactivewindow", "getwindowpid"))
    psutil.Process(pid).kill()
    until(lambda: "Galculator crashed: killed" in computer.query("crashes").text)


def test_an_app_that_inherits_a_window_id_is_not_taken_for_the_one_that_quit(desktop, computer):
    for _ in range(2):
        calculator = desktop.start("galculator")
        desktop.await_window("galculator")
        computer.do("wait", expect="sqrt")
        assert f"process {calculator.pid}" in computer.query("app").text
        desktop.end(calculator)
        until(lambda: not desktop.run("xdotool", "search", "--name", "galculator"))


def test_the_next_call_works_after_the_worker_dies(computer, form, home):
    computer.look()
    [worker] = workers(host_process(home))
    worker.kill()
    until(lambda: gone(worker))
    computer.do("wait", expect="Agree", check=False)
    computer.do("tap", label="Agree")
    assert form.last("agree") is True


def test_works_without_a_window_manager_and_says_when_the_display_is_gone(desktop, computer):
    server, *_, manager = desktop.processes
    desktop.end(manager)
    computer.do("launch", value="mousepad")
    computer.do("type", value="hi 你好", expect="hi 你好")
    desktop.end(server)
    assert not computer.do("press", value="a", check=False).ok
    with pytest.raises(opposable.OpposableError, match="Can't open the display"):
        computer.look()


def test_typing_ends_when_another_window_takes_the_focus(computer, form):
    answer = computer.do("type", value="ab\n yes", check=False)  # Enter opens a question
    assert "ended after 3 of 7" in answer.text
    assert (form.last("name"), form.last("answer")) == ("ab", None)


def test_nothing_goes_to_a_window_that_came_after_the_reading(desktop, transport, form):
    agree = next(node for node in transport.read().walk() if node.text == "Agree")
    script = (
        "import tkinter as tk; w = tk.Tk(); w.title('Thief'); w.geometry('1200x700'); w.mainloop()"
    )
    desktop.start(SYSTEM_PYTHON, "-c", script)
    desktop.await_window("Thief")
    with pytest.raises(Refused, match="focus"):
        transport.perform(p.Press("a"))
    with pytest.raises(Refused, match="lies over"):
        transport.perform(p.Tap(agree.bounds.centre, agree))


def test_a_halt_ends_a_drag_and_lets_go(transport, form, held):
    start = next(node for node in transport.read().walk() if node.text == "Parcel").bounds.centre
    with ThreadPoolExecutor() as pool:
        drag = pool.submit(transport.perform, p.Drag(start, Point(5, 5), seconds=600))
        until(held)
        transport.halt()
        with pytest.raises(Stopped):
            drag.result(20)
    assert not held()


def test_the_hotkey_stops_typing_and_works_with_a_menu_open(desktop, computer, form, held):
    def stopped():
        desktop.run("xdotool", "key", "ctrl+alt+shift+q")
        return "stopped" in computer.do("wait", expect="Form", check=False).text

    computer.do("long_press", label="Name", expect="Select All")
    until(stopped)
    assert run("resume").returncode == 0
    computer.do("press", value="escape")

    with ThreadPoolExecutor() as pool, opposable.connect("desktop") as other:
        typing = pool.submit(other.do, "type", label="Word", value="Aa" * 5000, check=False)
        until(lambda: form.last("word"))
        desktop.run("xdotool", "key", "ctrl+alt+shift+q")
        assert "stopped" in typing.result(20).text.lower()
    assert len(form.last("word")) < 10_000
    assert not held()


def test_a_hotkey_that_cannot_work_is_told(desktop, home, monkeypatch):
    hotkey.probe(Context.current())
    monkeypatch.setenv("XAUTHORITY", str(desktop.folder / "none"))
    with pytest.raises(opposable.OpposableError, match="can't be listened for"):
        hotkey.probe(Context.current())
    configure(home, desktop={"stop_hotkey": "ctrl+panic"})
    with pytest.raises(opposable.OpposableError, match="stop_hotkey can't be"):
        hotkey.probe(Context.current())


def test_a_killed_host_leaves_no_key_down_and_the_clipboard_whole(
    computer, form, home, held, clipboard
):
    clipboard.copy("mine")
    computer.do("type", label="Name", value="你好")
    host = host_process(home)
    children = host.children()
    with ThreadPoolExecutor() as pool:
        pool.submit(computer.do, "drag", label="Parcel", to="Bin")
        until(held)
        host.kill()
    until(lambda: not held())
    assert clipboard.paste() == "mine"
    clipboard.copy("next")
    until(lambda: all(map(gone, children)))


def test_an_app_that_was_restarted_unseen_is_still_watched(desktop, start_form, transport):
    """Its new window has the old one's id."""
    for _ in range(3):
        form = start_form()
        until(lambda: transport.read().app.title == "Form" and not transport.wait(0.2))
        desktop.run("xdotool", "key", "a")
        assert transport.wait(5)
        desktop.end(form.process)


def test_the_window_manager_loses_no_click_of_a_double_tap(transport, form):
    agree = until(lambda: next((n for n in transport.read().walk() if n.text == "Agree"), None))
    for n in range(150):
        x, y = agree.bounds.centre
        transport.perform(p.Tap(Point(x + n % 5 * 20, y), None, 2))
    until(lambda: form.count("agree") == 300)
