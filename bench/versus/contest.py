"""Runs several tools on the same work, in turn, and sets their figures side by side."""

import contextlib
import os
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from bench.figure import Figure, milliseconds
from bench.peers.install import Unavailable
from bench.peers.player import Turn, tokens
from bench.peers.stdio import Failed

PAUSE = 0.1  # untimed, so that no tool is timed while the one before is still at work


@dataclass(frozen=True)
class Task:
    name: str
    begin: Callable  # given the player, it sets the stage and shows the first screen
    turns: tuple[Turn, ...]
    solved: Callable  # given the stage, it asks the app itself


class Contest(contextlib.ExitStack):
    """The first of `kinds` is Opposable. `stage()` makes each player's own stage."""

    def __init__(self, kinds, stage):
        super().__init__()
        self._kinds, self._stage = kinds, stage
        self.players, self._absent = [], {}
        self._bare = Counter()  # by task

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.push(self)
            for kind in self._kinds:
                player = self.enter_context(kind(self.enter_context(self._stage())))
                try:
                    player.start()
                    self.players.append(player)
                except (Unavailable, Failed, OSError) as error:
                    self._absent[kind.name] = _brief(error)
            undo.pop_all()
        return self

    def race(self, work, job, rounds, goals, begin=None, check=None, pause=PAUSE, afresh=False):
        """Times `job(player, n)`, after one round to warm up. `check` then asks the app itself.

        `begin` sets the stage: once, or if `afresh` before every round.
        """
        times = {player.name: [] for player in self.players}
        notes = dict(self._absent)
        for n in range(rounds + 1):
            for player in (one for one in self.players if one.name in times):
                try:
                    if begin and (afresh or n == 0):
                        begin(player)
                    player.stale *= n > 1
                    time.sleep(pause)
                    times[player.name].append(milliseconds(job, player, n))
                    if check and not check(player.stage, n):
                        raise Failed("the app did not get it")
                    if player.stale and n:
                        notes[player.name] = f"looked again in {player.stale} of {rounds}"
                except Failed as error:
                    del times[player.name]
                    notes[player.name] = f"failed: {_brief(error)}"
                    _explain(player)
        medians = {name: statistics.median(each[1:]) for name, each in times.items()}
        us, *peers = (kind.name for kind in self._kinds)
        fastest = min((name for name in peers if name in medians), key=medians.get, default=None)
        for peer in peers:
            goal = goals.get(peer, goals.get("fastest") if peer == fastest else None)
            note = notes.get(us) or notes.get(peer, "")
            yield Figure(work, medians.get(us), "ms", peer, medians.get(peer), goal, note)

    def count(self, work, tasks, goal):
        """Each pair of tools is compared on the tasks that both solved."""
        spent = {player.name: self._spend(player, tasks) for player in self.players}
        manuals = {player.name: tokens(player.manual) for player in self.players}
        us, *peers = (kind.name for kind in self._kinds)
        ours, pairs = spent.get(us, {}), {}
        for peer in peers:
            if both := ours.keys() & spent.get(peer, {}).keys():
                pairs[peer] = [sum(spent[name][task] for task in both) for name in (us, peer)]
            else:
                note = self._absent.get(peer, "solved none")
                yield Figure(work, sum(ours.values()) or None, "", peer, note=note)
        leanest = min(pairs, key=lambda peer: pairs[peer][1] + manuals[peer], default=None)
        for peer, (mine, theirs) in pairs.items():
            note = f"solved {len(ours)} and {len(spent[peer])} of {len(tasks)}"
            whole = mine + manuals[us] if len(ours) == len(tasks) else None
            aim = goal if peer == leanest else None
            bare = sum(self._bare[task] for task in ours.keys() & spent[peer].keys())
            floor = bare + manuals[us] if bare and aim else None
            yield Figure(work, whole, "", peer, theirs + manuals[peer], aim, note, floor)
        for peer, (mine, theirs) in pairs.items():
            yield Figure(f"{work}, less the schemas", mine, "", peer, theirs)

    def _spend(self, player, tasks):
        spent = {}
        for task in tasks:
            player.transcript, player.listings = [], []
            try:
                task.begin(player)
                for turn in task.turns:
                    player.play(turn, last=turn is task.turns[-1])
                if not task.solved(player.stage):
                    raise Failed("the app says otherwise")
            except Failed as error:
                print(f"{player.name} failed at {task.name}: {_brief(error)}", file=sys.stderr)
            else:
                spent[task.name] = sum(tokens(text) for call in player.transcript for text in call)
                self._bare[task.name] += player.bare_tokens()
            _explain(player)
        return spent


def looking(text):
    def job(player, n):
        if text not in player.look():
            raise Failed(f"does not list {text!r}")

    return job


def _brief(error):
    return " ".join(str(error).split())[:90]


def _explain(player):
    if os.environ.get("BENCH_TRANSCRIPTS"):
        for call, answer in player.transcript[-30:]:
            print(f"[{player.name}] {call}\n{answer}\n", file=sys.stderr)
