"""Opposable through `opposable mcp`, with default settings. It is never told what to expect."""

from bench.peers.player import Player
from tests.doors import COMMAND, configure, end_host
from tests.site import LOOPBACK_ONLY


class Opposable(Player):
    name = "Opposable"
    looks_again = False
    device = "browser"

    def start(self):
        configure(self.home, browser=LOOPBACK_ONLY)
        self.callback(end_host, self.home)
        self.env |= getattr(self.stage, "env", {}) | {"OPPOSABLE_HOME": str(self.home)}
        self.serve(*COMMAND, "mcp", "--device", self.device)

    def look(self):
        return self.call("look")

    def act(self, turn, last):
        return self.call("do", steps=[step_for(move, turn) for move in turn.moves])


class OnAndroid(Opposable):
    device = "android"


class OnDesktop(Opposable):
    device = "desktop"


def step_for(move, turn):
    step = {"action": move.verb, "label": move.label, "within": move.within, "value": move.value}
    if move.verb == "scroll":  # how far to go
        step["expect"] = turn.sees
    return {name: field for name, field in step.items() if field}
