"""The benchmark's own judging: a fast wrong step must not count."""

import contextlib

from bench.figure import Figure
from bench.peers.player import Player, Turn, tap
from bench.versus.contest import Contest, Task
from bench.versus.floors import floored

TURN = Turn(tap("Add"), sees="Added")


class Sound(Player):
    name, looks_again = "sound", False

    def start(self):
        self.manual = "one two three"

    def look(self):
        return "Added" if self.stage else "Nothing"

    def act(self, turn, last):
        self.stage.append(turn)
        self.transcript.append(("tap", self.look()))
        return self.look()


class Boastful(Sound):
    name = "boastful"

    def act(self, turn, last):
        return "Added"


class Early(Sound):
    name, looks_again = "early", True

    def act(self, turn, last):
        super().act(turn, last)
        return "Nothing"


class EarlyForGood(Early):
    looks_again = False


def contest(*kinds):
    return Contest(kinds, lambda: contextlib.nullcontext([]))


def race(*kinds):
    with contest(*kinds) as held:
        step, got_it = lambda player, n: player.play(TURN), lambda app, n: len(app) == n + 1
        return list(held.race("add", step, 2, {"fastest": 1}, check=got_it, pause=0))


def test_a_step_that_the_app_did_not_get_has_no_time_and_sets_no_goal():
    boastful, early = race(Sound, Boastful, Early)
    assert (boastful.theirs, boastful.goal) == (None, None) and "did not get" in boastful.note
    assert early.goal == 1 and early.note == "looked again in 2 of 2"


def test_our_own_early_answer_is_a_failure():
    assert [figure.verdict for figure in race(EarlyForGood, Sound)] == ["FAILED"]


def test_tokens_count_only_for_a_task_that_the_app_says_is_solved():
    with contest(Sound, Boastful, Early) as held:
        figures = list(held.count("tokens", [Task("add", str, (TURN,), bool)], 0.5))
    assert [(one.peer, one.theirs) for one in figures[:2]] == [("boastful", None), ("early", 5)]


def test_a_goal_is_out_of_reach_only_if_the_floor_lies_beyond_it():
    missed = [Figure("step", 90, "ms", "peer", 100, 0.5)]
    assert [floored(missed, lambda n=n: n)[0].verdict for n in (40, 60)] == [
        "missed",
        "out of reach",
    ]
    assert floored([Figure("step", 40, "ms", "peer", 100, 0.5)], lambda: 60)[0].floor is None
