"""Desktop steps, looks and tokens, beside cua-driver and a11y-computer-use."""

import contextlib
import re
import sys
import time
from functools import partial
from types import SimpleNamespace

from bench.desktop import STALE
from bench.figure import report
from bench.peers.desktops import A11yComputerUse, CuaDriver
from bench.peers.ours import OnDesktop
from bench.peers.player import Move, Turn, fill, press, tap
from bench.versus.contest import Contest, Task, looking
from bench.versus.floors import file_name_step, floored
from tests.desktop import headless_desktop, until

ROUNDS = 5
PLAYERS = (OnDesktop, CuaDriver, A11yComputerUse)
NOTE = "Buy milk"
_TITLES = {"mousepad": "Mousepad", "galculator": "galculator", "speedcrunch": "SpeedCrunch"}


def starting(app, *arguments, then=()):
    """Begins in a fresh `app`, with notes.txt in the home folder."""

    def begin(player):
        desktop = player.stage
        if hasattr(desktop, "running"):
            desktop.end(desktop.running)
        for old in desktop.home.glob("*.txt"):
            old.unlink()
        (desktop.home / "notes.txt").write_text(NOTE)
        # A fresh cache and config, or the editor would offer to restore its last session.
        fresh = desktop.folder / str(time.monotonic_ns())
        env = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), str(fresh))
        desktop.running = desktop.start(app, *arguments, env=env)
        desktop.app, desktop.pid = app, desktop.running.pid
        desktop.await_window(_TITLES[app])
        time.sleep(1)  # no tool is charged for an app that is still drawing itself
        if then:
            desktop.run("xdotool", "key", then[0])
            desktop.await_window(then[1])
            time.sleep(1)
        player.see()

    return begin


def typing(text):
    return Move("type", value=text)


def soon(condition):
    def solved(desktop):
        with contextlib.suppress(AssertionError):
            return until(lambda: condition(desktop), 2)
        return False

    return solved


def holds(name, text):
    return soon(lambda desktop: (file := desktop.home / name).exists() and text in file.read_text())


def copies(keys, text):
    def copied(desktop):
        desktop.run("xdotool", "key", keys)
        return desktop.run("xclip", "-o", "-selection", "clipboard").strip() == text

    return soon(copied)


def shows(number):
    return re.compile(rf'(= |"|→){re.escape(number)}(?![\d.])')


def sum_task(keys, result):
    turn = Turn(*map(tap, keys.split()), sees=shows(result))
    return Task(keys, starting("galculator"), (turn,), copies("ctrl+c", result))


def saving(name, text):
    turns = (
        Turn(typing(text), press("ctrl+s"), sees="Cancel"),
        Turn(fill("Name", name), press("enter"), sees=re.compile(re.escape(name))),
    )
    return Task(f"save {name}", starting("mousepad"), turns, holds(name, text))


TASKS = (
    sum_task("7 * 8 =", "56"),
    sum_task("1 2 + 3 0 =", "42"),
    sum_task("1 4 4 sqrt", "12"),
    sum_task("9 9 / 4 =", "24.75"),
    saving("demo.txt", "Hello"),
    saving("letter.txt", "Dear all, the meeting is on Monday."),
    Task(
        "add to a file",
        starting("mousepad", "notes.txt"),
        (Turn(press("ctrl+end"), typing(" and eggs"), press("ctrl+s"), sees="and eggs"),),
        holds("notes.txt", f"{NOTE} and eggs"),
    ),
    Task(
        "rewrite a file",
        starting("mousepad", "notes.txt"),
        (Turn(press("ctrl+a"), typing("Call home"), press("ctrl+s"), sees="Call home"),),
        holds("notes.txt", "Call home"),
    ),
    Task(
        "save a copy",
        starting("mousepad", "notes.txt"),
        (
            Turn(press("ctrl+shift+s"), sees="Cancel"),
            Turn(fill("Name", "copy.txt"), press("enter"), sees="copy.txt"),
        ),
        holds("copy.txt", NOTE),
    ),
    Task(
        "a formula",
        starting("speedcrunch"),
        (Turn(typing("37*37"), press("enter"), sees="1369"),),
        copies("ctrl+r", "1369"),
    ),
)


def writing(player, n):
    player.play(Turn(typing(f"word{n}"), sees=f"word{n}"))


def naming(player, n):
    player.play(Turn(fill("Name", f"file{n}.txt"), sees=f"file{n}.txt"))


def dialling(player, n):
    player.play(Turn(tap(str(n + 1)), sees=shows("123456789"[: n + 1])))


def naming_floor(begin):
    with headless_desktop() as desktop:
        nobody = SimpleNamespace(stage=desktop, see=str)
        return file_name_step(desktop, partial(begin, nobody), ROUNDS - 2)


def in_front(title):
    return lambda desktop, n: title in desktop.run("xdotool", "getactivewindow", "getwindowname")


def figures():
    saving_as = starting("mousepad", then=("ctrl+shift+s", "Save As"))
    with Contest(PLAYERS, headless_desktop) as contest:
        for app, begin, step, title, text in (
            ("editor", starting("mousepad"), writing, "*Untitled", "Search"),
            ("file dialog", saving_as, naming, "Save As", "Cancel"),
            ("calculator", starting("galculator"), dialling, "galculator", "sqrt"),
        ):
            # cua-driver's second `set_value` in one dialog saves the file, and closes the dialog.
            afresh = step is naming
            work, goals = f"desktop step, {app}", {"fastest": 0.25}
            rounds = ROUNDS - 2 * afresh
            steps = contest.race(work, step, rounds, goals, begin, in_front(title), afresh=afresh)
            yield from floored(steps, partial(naming_floor, begin)) if afresh else steps
            # Opposable reuses a reading for a second if no event has come, so each is left to age.
            pause = STALE / len(contest.players)
            work = f"desktop look, {app}"
            yield from contest.race(work, looking(text), ROUNDS, {"fastest": 0.5}, pause=pause)


def token_figures():
    with Contest(PLAYERS, headless_desktop) as contest:
        yield from contest.count("desktop tokens, ten tasks", TASKS, 0.5)


if __name__ == "__main__":
    sys.exit(report(figures()))
