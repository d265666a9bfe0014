"""Times looks, steps, a whole task and the emergency stop on a headless desktop, checking each."""

import datetime
import os
import statistics
import threading
import time
from pathlib import Path

import bpe_openai
from Xlib.display import Display

import opposable
from tests.desktop import SYSTEM_PYTHON, headless_desktop, until
from tests.doors import end_host, run

ROUNDS = 10
STALE = 1.05  # seconds after which a look reads the whole window again, changed or not
FORM = Path(__file__).parents[1] / "tests/transports/desktop/form_app.py"


def timed(call, *arguments, **options):
    started = time.perf_counter()
    answer = call(*arguments, **options)
    return (time.perf_counter() - started) * 1000, answer


def look(computer, text):
    """Each look is a real reading: the last one is left to go stale first."""
    times = []
    for _ in range(ROUNDS // 2):
        time.sleep(STALE)
        ms, answer = timed(computer.look)
        assert text in answer.text, answer.text
        times.append(ms)
    return statistics.median(times)


def steps(computer, *pairs):
    """Each pair is a step, and text that its own answer must hold."""
    times = []
    for step, text in pairs * (ROUNDS // len(pairs)):
        ms, answer = timed(computer.do, step)
        assert text in answer.text, answer.text
        times.append(ms)
    return statistics.median(times)


def tap(label):
    return {"action": "tap", "label": label}


def press(key):
    return {"action": "press", "value": key}


def editor(desktop, computer):
    text = f"{datetime.date.today()} 你好"
    calls = [
        [{"action": "launch", "value": "mousepad"}],
        [{"action": "type", "value": text}, press("ctrl+s")],
        [{"action": "type", "label": "Name", "value": "demo.txt"}, press("enter")],
    ]
    results = [timed(computer.do, call) for call in calls]
    assert (desktop.home / "demo.txt").read_text() == text
    tokens = bpe_openai.get_encoding("o200k_base")
    yield "save demo.txt: calls", len(calls), 4
    yield "save demo.txt: tokens", sum(len(tokens.encode(a.text)) for _, a in results), 400
    yield "save demo.txt: ms", sum(ms for ms, _ in results), 3000
    yield "mousepad: look, ms", look(computer, text), 25
    yield "mousepad: step, ms", steps(computer, (tap("Edit"), "Undo"), (press("esc"), "- ")), 220


def file_dialog(desktop, computer):
    computer.do("press", value="ctrl+shift+s", expect="Save As")
    yield "file dialog: look, ms", look(computer, "demo.txt"), 95
    names = [({"action": "type", "label": "Name", "value": name}, name) for name in ("one", "two")]
    yield "file dialog: step, ms", steps(computer, *names), 220
    computer.do("tap", label="Cancel")
    for number in range(1000):
        (desktop.home / f"file{number:04}.txt").touch()
    computer.do("press", value="ctrl+shift+s", expect="rows below")
    yield "file dialog, 1,000 files: look, ms", look(computer, "file0005.txt"), 500
    rows = [(tap(name), f"= {name}") for name in ("file0002.txt", "file0004.txt")]
    yield "file dialog, 1,000 files: step, ms", steps(computer, *rows), 500
    computer.do("tap", label="Cancel")


def calculators(desktop, computer):
    for name, app, clear in (
        ("GTK 3", "galculator", "AC"),
        ("GTK 4", "gnome-calculator", "Clear Display"),
    ):
        computer.do("launch", value=app)
        yield f"{name} calculator: look, ms", look(computer, "7"), 25
        computer.do(tap(clear))
        yield (
            f"{name} calculator: step, ms",
            steps(computer, (tap("7"), "7"), (tap("8"), "78")),
            220,
        )
    computer.do("launch", value="speedcrunch")
    yield "Qt calculator: look, ms", look(computer, "Session"), 25
    typing = ({"action": "type", "value": "12+30"}, "12+30")
    yield "Qt calculator: step, ms", steps(computer, typing, (press("enter"), "42")), 220


def emergency_stop(desktop, computer):
    """From the hotkey going down until a drag's button is up."""
    desktop.start(SYSTEM_PYTHON, str(FORM))
    desktop.await_window("Form")
    display, times = Display(), []
    chord = [display.keysym_to_keycode(symbol) for symbol in (0xFFE3, 0xFFE9, 0xFFE1, ord("q"))]

    def held():
        return display.screen().root.query_pointer().mask & 0x100

    for _ in range(ROUNDS // 2):
        options = {"label": "Parcel", "to": "Bin", "check": False}
        answers = []
        drag = threading.Thread(target=lambda: answers.append(computer.do("drag", **options)))  # noqa: B023
        drag.start()
        until(held)
        for event, keys in ((2, chord), (3, chord[::-1])):  # KeyPress, then KeyRelease
            for key in keys:
                display.xtest_fake_input(event, key)
        times.append(timed(until, lambda: not held())[0])
        drag.join()
        assert "stopped" in answers[0].text.lower(), answers[0].text
        run("resume")
    yield "stop hotkey: slowest, ms", max(times), 100


def main():
    with headless_desktop() as desktop:
        home = desktop.folder / "opposable"
        os.environ.update(desktop.env, OPPOSABLE_HOME=str(home))
        os.chdir(desktop.home)
        try:
            with opposable.connect("desktop") as computer:
                computer.look()
                print(f"{'':40}{'measured':>9}{'goal':>6}")
                for part in (editor, file_dialog, calculators, emergency_stop):
                    for name, figure, goal in part(desktop, computer):
                        print(f"{name:40}{figure:9.0f}{goal:6}{'  missed' * (figure > goal)}")
        finally:
            end_host(home)


if __name__ == "__main__":
    main()
