"""MiniWoB++ tasks, solved by scripts that read only `look`'s text and call only `do`.

    python -m bench.miniwob [KIND ...]

The judge is each page's own reward, within its own time limit. The scripts know their tasks, so
this shows that the listing and the actions suffice. It says nothing of any model.
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

import opposable
from bench.miniwob_scripts import SCRIPTS
from opposable.core.errors import OpposableError
from tests.doors import configure, end_host, eventually
from tests.needs import TOOLS
from tests.site import LOOPBACK_ONLY, serving

PAGES = TOOLS / "miniwob/miniwob/html"
SEEDS = range(1, 6)
# The only changes to a page: its random numbers are seeded, it sends us its reward, and the map of
# clicks that it draws beside the task is hidden.
JUDGE = """<style>#click-canvas { display: none }</style><script>
Math.seedrandom("%s");
const end = core.endEpisode;
core.endEpisode = (...given) => (end(...given), navigator.sendBeacon("%s", WOB_RAW_REWARD_GLOBAL));
</script>"""


class Player:
    """All that a script can do."""

    def __init__(self, browser):
        self._browser = browser
        self.calls = 0

    def look(self, find=""):
        self.calls += 1
        return self._browser.look(find=find).text

    def do(self, action, target=None, value=None, **more):
        self.calls += 1
        step = {"element" if isinstance(target, int) else "label": target, "value": value, **more}
        given = {name: field for name, field in step.items() if field is not None}
        return self._browser.do(action, **given).text

    def tap(self, *targets):
        for target in targets:
            self.do("tap", target)

    def press(self, *keys):
        self.calls += 1
        self._browser.do([{"action": "press", "value": key} for key in keys])

    def read(self, pattern):
        """The groups of `pattern` in the listing."""
        text = self.look()
        found = re.search(pattern, text, re.M)
        if not found:
            raise LookupError(f"no {pattern} in\n{text}")
        return found.groups() if len(found.groups()) > 1 else found[1]

    def controls(self, pattern="", find=""):
        """The numbers of the lines that start like `pattern`."""
        text = self.look(find)
        return [int(n) for n in re.findall(rf'^(\d+) "?(?:{pattern})', text, re.M)]


def play(browser, site, kind, seed, extra=""):
    """The reward, from -1 to 1, and the number of calls."""
    path = f"/reward/{kind}/{seed}"
    site.route(path)
    page = (PAGES / "miniwob" / f"{kind}.html").read_text("utf-8") + JUDGE % (seed, path) + extra
    browser.do("open", value=site.route(f"/miniwob/{kind}-{seed}.html", page))
    player = Player(browser)
    player.tap("START")
    SCRIPTS[kind](player)
    rewards = eventually(lambda: [body for _, sent, body in site.requests if sent == path], 40)
    return float(rewards[0]), player.calls


def main(kinds):
    solved = 0
    with tempfile.TemporaryDirectory() as folder, serving(PAGES) as site:
        os.environ["OPPOSABLE_HOME"] = folder
        configure(Path(folder), browser=LOOPBACK_ONLY)
        print(f"{'task':24}solved  calls  seconds")
        try:
            with opposable.connect("browser") as browser:
                for kind in kinds:
                    started, results = time.monotonic(), []
                    for seed in SEEDS:
                        try:
                            results.append(play(browser, site, kind, seed))
                            assert results[-1][0] == 1, f"the reward was {results[-1][0]}"
                        except (OpposableError, LookupError, ValueError, AssertionError) as error:
                            print(f"{kind}, seed {seed}: {error}", file=sys.stderr)
                    wins = sum(reward == 1 for reward, _ in results)
                    calls = sum(calls for _, calls in results) / len(SEEDS)
                    seconds = (time.monotonic() - started) / len(SEEDS)
                    print(
                        f"{kind:24}{wins:>4}/{len(SEEDS)}{calls:>7.1f}{seconds:>9.1f}", flush=True
                    )
                    solved += wins
        finally:
            end_host(Path(folder))
    print(f"{solved} of {len(kinds) * len(SEEDS)} episodes, in {len(kinds)} kinds")
    return solved < len(kinds) * len(SEEDS)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(SCRIPTS)))
