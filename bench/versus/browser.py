"""Browser steps, looks, commands and tokens, beside Playwright MCP and agent-browser."""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl

from bench.figure import report
from bench.miniwob import JUDGE, PAGES
from bench.peers.browsers import AgentBrowser, AgentBrowserByNode, HastyPlaywright, Playwright
from bench.peers.ours import Counted, Opposable
from bench.peers.player import Move, Turn, fill, tap
from bench.peers.stdio import Failed
from bench.versus.contest import Contest, Task, looking
from bench.versus.floors import floored, page_step, python_start
from tests.doors import eventually
from tests.site import serving

ROUNDS = 10
STEP_GOALS = {Playwright.name: 0.25, AgentBrowser.name: 0.5}
ROW = "<tr><td>Order {0}<td><a href=#>Details</a><td><button onclick='add()'>Add {0}</button>"
COUNTER = "<script>let n = 0; const count = () => out.textContent = `Added ${++n} times`</script>"
LONG_PAGE = (
    f"{COUNTER}<script>const add = count</script><h1 id=out>Nothing added</h1><table>"
    + "".join(map(ROW.format, range(1667)))
)
FETCHING_PAGE = (
    f"{COUNTER}<script>const add = () => fetch('/slow').then(r => r.text()).then(count)"
    "</script>"
    f"<h1 id=out>Nothing added</h1><table>{ROW.format(0)}"
)
# A task starts at once and has no time limit. An airline's page sends its form as it changes.
STARTER = """<script>core.EPISODE_MAX_TIME = 6e5;
addEventListener("load", () => setTimeout(core.startEpisodeReal))</script>"""
FORM_JUDGE = """<script>for (const kind of ["input", "change", "click"])
addEventListener(kind, () => navigator.sendBeacon("/judge", new URLSearchParams(
[...document.forms].flatMap(form => [...new FormData(form)]))))</script>"""
DONE = "Episodes done: 1"


def visit(address, sees=""):
    def begin(player):
        player.stage.requests.clear()
        player.stage.route("/judge")
        player.play(Turn(Move("open", value=address(player.stage)), sees=sees))

    return begin


def airline_url(name, judge, site):
    page = (PAGES / "flight" / name / "index.html").read_text("utf-8") + judge
    return site.route(f"/flight/{name}/", page)


def airline(name, judge=""):
    return visit(partial(airline_url, name, judge))


def airline_floor(name, *moves):
    with serving(PAGES) as site:
        return page_step(airline_url(name, "", site), moves, ROUNDS)


def fetching(site):
    site.route("/slow", delay=0.2)
    return site.page(FETCHING_PAGE)


def judged(test):
    """The page's last word to the judge passes `test`."""

    def solved(site):
        def passes():
            said = [body.decode() for _, path, body in site.requests if path == "/judge"]
            return said and test(said[-1])

        try:
            return eventually(passes, 2)
        except AssertionError:
            return False

    return solved


def form_holds(*values):
    return judged(lambda said: set(values) <= {value for _, value in parse_qsl(said)})


def miniwob(kind, seed, *turns):
    page = (PAGES / "miniwob" / f"{kind}.html").read_text("utf-8") + JUDGE % (seed, "/judge")
    begin = visit(lambda site: site.route(f"/miniwob/{kind}", page + STARTER), re.compile("."))
    *first, last = turns
    return Task(kind, begin, (*first, Turn(*last, sees=DONE)), judged(lambda said: said == "1"))


def field(label, value, nth=0):
    return fill(label, value, line="- textbox", nth=nth)


def ticked(label, on=True):
    state = r'= on|" \[checked(\]|=true)' if on else r'= off|" \[(checked=false|active|ref)'
    return re.compile(f"{label} ?({state})")


def tasks():
    refundable = "Show refundable only"
    yield Task(
        "American",
        airline("AA", FORM_JUDGE),
        (
            Turn(
                Move("select", "Passengers", "3"),
                tap(refundable),
                fill("To", "SEA", line='textbox "To'),
                sees=re.compile("SEA"),
            ),
        ),
        form_holds("3", "SEA", "true"),
    )
    yield Task(
        "Alaska",
        airline("Alaska", FORM_JUDGE),
        (
            Turn(
                tap("+", line='generic "\\+"'),
                fill("To", "JFK", line='textbox "To'),
                fill("From", "PDX"),
                sees=re.compile("PDX"),
            ),
        ),
        form_holds("2", "JFK", "PDX"),
    )
    submit = tap("Submit", line='button "Submit')
    yield miniwob(
        "login-user", 1, (field("Username", "keli"), field("Password", "3hI", 1), tap("Login"))
    )
    yield miniwob("enter-text", 1, (field("tt", "Bernardine"), submit))
    yield miniwob("click-option", 1, (tap("S4"), submit))
    yield miniwob("click-checkboxes", 2, (*map(tap, ("C0ZWRz", "vrD", "YT0peP")), submit))
    yield miniwob(
        "choose-list", 2, (Move("select", "options", "Nigeria", line="- combobox"), submit)
    )
    yield miniwob(
        "click-collapsible", 1, Turn(tap("Section #14"), sees=re.compile("expanded")), (submit,)
    )
    yield miniwob(
        "click-tab-2",
        1,
        Turn(tap("Tab #2"), sees=re.compile(".")),
        Turn(tap("Tab #3"), sees=re.compile(".")),
        (tap("porttitor", line="porttitor"),),
    )
    yield miniwob(
        "search-engine",
        1,
        Turn(field("search", "Jerald"), tap("Search", line='button "Search'), sees=re.compile("3")),
        Turn(tap("3", line='link "3"'), sees=re.compile("Jerald")),
        (tap("Jerald"),),
    )


def adding(player, n):
    player.play(Turn(tap("Add 0"), sees=f"Added {n + 1} times"))


def ticking(player, n):
    label = "Show refundable only"
    player.play(Turn(tap(label), sees=ticked(label, n % 2 == 0)))


def counting(player, n):
    sign, count = (("+", '"2"'), ("-", '"1"'))[n % 2]
    player.play(Turn(tap(sign, line=rf'generic (.*: )?"?\{sign}"?( |$)'), sees=count, plain=True))


def suggesting(player, n):
    typed, suggested = (("Seatt", "Seattle"), ("Chica", "Chicago"))[n % 2]
    player.play(
        Turn(
            fill("From", typed, line='(textbox|combobox) "From', keys=True),
            sees=suggested,
            plain=True,
        )
    )


class OpposableCommand(Opposable):
    def look(self):
        return self._run("look")

    def act(self, turn, last):
        (move,) = turn.moves
        return self._run("do", move.verb, "--", move.label or move.value)

    def _run(self, *words):
        command = [Path(sys.executable).with_name("opposable"), "--device", self.device, *words]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=90)
        if done.returncode:
            raise Failed(done.stderr or done.stdout)
        return done.stdout


FLOORS = {
    ticking: partial(airline_floor, "AA", ("//label[contains(., 'refundable only')]", "")),
    counting: partial(airline_floor, "Alaska", ("//div[.='+']", ""), ("//div[.='-']", "")),
    suggesting: partial(
        airline_floor, "Alaska", *(("//input[@id='geo-from']", to) for to in ("Seatt", "Chica"))
    ),
}


def figures():
    site = partial(serving, PAGES)
    long_page = visit(lambda site: site.page(LONG_PAGE))
    with Contest((Opposable, Playwright, HastyPlaywright, AgentBrowser), site) as contest:
        for page, begin, step, text, rounds in (
            ("American, tap", airline("AA"), ticking, "Find flights", ROUNDS),
            ("Alaska, tap", airline("Alaska"), counting, "Book a flight", ROUNDS),
            ("Alaska, type for suggestions", airline("Alaska"), suggesting, None, ROUNDS),
            ("10,000 nodes, tap", long_page, adding, "Add 7", ROUNDS // 3),
        ):
            steps = contest.race(f"browser step, {page}", step, rounds, STEP_GOALS, begin)
            yield from floored(steps, FLOORS.get(step, lambda: None))
            if text:
                work = f"browser look, {page.partition(', ')[0]}"
                looks = contest.race(work, looking(text), rounds, {Playwright.name: 1})
                yield from (one for one in looks if one.peer != HastyPlaywright.name)
        work = "browser step, with a 200 ms request"
        yield from contest.race(work, adding, ROUNDS // 2, {}, visit(fetching))
    with Contest((OpposableCommand, AgentBrowserByNode, AgentBrowser), site) as contest:
        goals, start = {AgentBrowser.name: 0.5}, partial(python_start, ROUNDS)
        steps = contest.race("command: do", counting, ROUNDS, goals, airline("Alaska"))
        yield from floored(steps, lambda: start() + FLOORS[counting]())
        looks = contest.race("command: look", looking("Book a flight"), ROUNDS, goals)
        yield from floored(looks, start)


def token_figures():
    with Contest((Counted, Playwright, AgentBrowser), partial(serving, PAGES)) as contest:
        yield from contest.count("browser tokens, ten tasks", list(tasks()), 0.33)


if __name__ == "__main__":
    sys.exit(report(figures()))
