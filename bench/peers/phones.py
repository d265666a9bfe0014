"""mobile-mcp and android-mcp, each on a practice phone with an adb server of its own."""

import json
import re

from bench.peers.install import installed
from bench.peers.player import Player
from bench.peers.stdio import Failed

_SWIPES = 12  # the most that a search by scrolling takes


class _OnPhone(Player):
    def act(self, turn, last):
        if turn.moves[0].verb != "scroll":
            return self.move(turn, last)
        for _ in range(_SWIPES):
            if turn.shown_in(shown := self.move(turn, False)):
                return shown
        raise Failed(f"never scrolled to {turn.sees!r}")


class MobileMcp(_OnPhone):
    """Its default mode runs a server of its own on the phone, which the practice phone can't."""

    name = "mobile-mcp"

    def start(self):
        main = installed("mobile-mcp") / "node_modules/@mobilenext/mobile-mcp/lib/index.js"
        modes = {"MOBILEMCP_DISABLE_TELEMETRY": "1", "MOBILEMCP_LEGACY_ROBOT": "1"}
        self.serve("node", main, **modes, **self.stage.env)
        self.device = self.stage.phones[0].serial

    def look(self):
        return self.call("mobile_list_elements_on_screen", device=self.device)

    def move(self, turn, last):
        steps = [
            {"name": f"mobile_{name}", "arguments": arguments}
            for move in turn.moves
            for name, arguments in self._calls(move)
        ]
        said = self.call(
            "mobile_batch_commands", device=self.device, steps=steps, listElementsAtEnd=True
        )
        return said.partition("One element per line")[2]

    def _calls(self, move):
        if move.label:
            line = rf'(text|label)="{re.escape(move.label)}"'
            x, y, w, h = map(int, self.find(move, line, r"at=(\d+),(\d+) size=(\d+)x(\d+)"))
            yield "click_on_screen_at_coordinates", {"x": x + w // 2, "y": y + h // 2}
        if move.verb == "type":
            yield "type_keys", {"text": move.value, "submit": False}
        elif move.verb == "press":
            yield "press_button", {"button": move.value.upper()}
        elif move.verb == "scroll":
            yield "swipe_on_screen", {"direction": "up"}


class AndroidMcp(_OnPhone):
    """It has no batches. Its listing holds only controls, so it waits for any other text."""

    name = "android-mcp"
    waits = True

    def start(self):
        program = installed("android-mcp") / "bin/android-mcp"
        quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_SHOW_SERVER_BANNER": "false"}
        self.serve(program, "--device", self.stage.phones[0].serial, **quiet, **self.stage.env)

    def look(self):
        return json.loads(self.call("Snapshot"))[0]

    def move(self, turn, last):
        for move in turn.moves:
            if move.label:
                line = rf"^ *\d+ +{re.escape(move.label)} "
                x, y = map(int, self.find(move, line, r"\((\d+),(\d+)\)"))
                self.call("Click", x=x, y=y)
            if move.verb == "type":
                self.call("Type", text=move.value, x=x, y=y)
            elif move.verb == "press":
                self.call("Press", button=move.value)
            elif move.verb == "scroll":
                self.call("Swipe", x1=540, y1=2100, x2=540, y2=600)
        if not (self.waits and isinstance(turn.sees, str)) or turn.moves[0].verb == "scroll":
            return self.look()
        found = self.call("WaitForElement", text=turn.sees)
        if "not found" in found:
            raise Failed(found)
        return found if last else f"{found}\n{self.look()}"


class HastyAndroidMcp(AndroidMcp):
    name = "android-mcp, no WaitForElement"
    waits = False
