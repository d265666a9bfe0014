"""cua-driver and a11y-computer-use, each on a headless desktop of its own.

`stage.app` names the app that the work is in.
"""

import re
import subprocess

from bench.peers.install import installed
from bench.peers.player import Player

APPS = ("mousepad", "galculator", "gnome-calculator", "speedcrunch")


class CuaDriver(Player):
    """One `run_steps` a turn, with real input: its background input misses GTK 3's editors."""

    name = "cua-driver"

    def start(self):
        program = next(installed("cua-driver").glob("lib/*/site-packages/cua_driver/bin/cua-*"))
        off = ("CUA_DRIVER_RS_TELEMETRY_ENABLED", "CUA_DRIVER_RS_UPDATE_CHECK")
        self.serve(program, "mcp", **self.stage.env, **dict.fromkeys(off, "0"))

    def look(self):
        return self.call("get_window_state", pid=self.stage.pid, include_screenshot=False)

    def act(self, turn, last):
        steps = [self._step(move) for move in turn.moves]
        keys = any(move.verb != "tap" for move in turn.moves)
        mode = {"delivery_mode": "foreground"} if keys else {}
        if keys and turn.moves[0].label and steps[1:]:
            mode["delay_ms"] = 300  # GTK's file dialog ignores Enter just after its name is set
        said = self.call("run_steps", app=self.stage.app, steps=steps, observe={}, **mode)
        said = said.partition("observation:")[2]
        return self.look() if "is open over this window" in said else said

    def _step(self, move):
        if move.verb == "tap":
            return {"click": {"role": "button", "name": move.label}}
        if move.verb == "press":
            keys = move.value.split("+")
            return {"hotkey": {"keys": keys}} if keys[1:] else {"press_key": {"key": move.value}}
        if move.label:  # a field that holds text is no longer known to it by its label
            return {"set_value": {"role": "textfield", "nth": 0, "value": move.value}}
        return {"type_text": {"text": move.value}}


class A11yComputerUse(Player):
    """One `act` a turn, then its diff."""

    name = "a11y-computer-use"

    def start(self):
        program = installed("a11y-computer-use") / "bin/a11y-computer-use"
        self.env |= self.stage.env
        for app in APPS:
            grant = [program, "grant", app, "full"]
            subprocess.run(grant, env=self.env, capture_output=True, timeout=60)
        self.serve(program, "mcp")

    def look(self):
        return self.call("desktop_snapshot", app=self.stage.app, mode="interactive")

    def act(self, turn, last):
        steps = []
        for move in turn.moves:
            line = f' "{re.escape(move.label)}"'
            ref = {"ref": self.find(move, line, r"\b(e\d+) ")[0]} if move.label else {}
            if move.verb == "tap":
                steps.append({"do": "click", **ref})
            elif move.verb == "press":
                steps.append({"do": "key", "chord": move.value})
            elif ref:
                self.call("set_value", value=move.value, **ref)
            elif steps:
                steps.append({"do": "type", "text": move.value})
            else:  # in a batch, it would go by the field that it typed in last
                self.call("type", text=move.value, app=self.stage.app)
        if steps:
            self.call("act", steps=steps)
        return self.call("desktop_snapshot", app=self.stage.app, mode="diff")
