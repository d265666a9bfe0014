"""The dashboard in real Chromium, with 1,000 runs stored. Live steps are the practice phone's."""

import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import msgspec

import opposable
from opposable.core.home import Home
from opposable.journal.journal import Journal
from tests.dashboard.runs import failed_sign_in, written
from tests.dashboard.visiting import chromium, dashboard_running
from tests.doors import end_host

RUNS, STEPS_EACH, LONG_RUN, ROUNDS, LIVE_STEPS = 1000, 20, 1000, 7, 30
# Notes when each match of `selector` was first painted: a step by its place, others by their count.
WATCH = """selector => {
    window.painted = {};
    new MutationObserver(() => {
        const all = [...document.querySelectorAll(selector)];
        const count = all.at(-1)?.closest("li")?.ariaPosInSet ?? all.length;
        requestAnimationFrame(() => setTimeout(() => (painted[count] ??= Date.now())));
    }).observe(document, { childList: true, subtree: true });
}"""


def fill(journal):
    """With copies of a real step and its request. Gives the long run."""
    real = failed_sign_in()
    step, request = journal.steps(real)[-1], journal.requests(real)[0].request
    fields = msgspec.structs.asdict(step)
    del fields["id"], fields["run"], fields["started"]
    for number in range(RUNS):
        flow = {"title": f"Flow {number % 50}", "source": f"{number % 50}.yaml"}
        written(journal, steps=[fields] * STEPS_EACH, **flow)
    long = written(journal, steps=[fields] * LONG_RUN, title="Long")
    made = [msgspec.structs.replace(request, started=one.started) for one in journal.steps(long)]
    journal.add_requests("practice", made)
    return long


def watching(browser, link, selector):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(f"({WATCH})({selector!r})")
    page.goto(link)
    return page


def painted(page, count):
    while not (moment := page.evaluate("count => painted[count]", count)):
        if time.time() * 1000 - page.evaluate("performance.timeOrigin") > 120_000:
            raise SystemExit(f"The page never showed {count} rows.")
        time.sleep(0.2)
    return moment


def opening(browser, link, selector, count):
    """From the start of navigation, with nothing cached."""
    with closing(watching(browser, link, selector)) as page:
        return painted(page, count) - page.evaluate("performance.timeOrigin")


def live(browser, link):
    """From the start of a step to its row, and from its end to the row's tick."""
    begun, ended = [], []
    with opposable.connect("practice") as phone:
        link = f"{link}#/runs/{phone.do('launch', value='Shop').steps[0].run}"
        for selector, delays in ((".steps li", begun), (".steps .sign[data-outcome=ok]", ended)):
            with closing(watching(browser, link, selector)) as page:
                page.get_by_alt_text("The device's screen").wait_for()
                count = int(page.locator(".steps li").last.get_attribute("aria-setsize"))
                for more in range(1, LIVE_STEPS + 1):
                    step = phone.do("tap", label="Remember me").steps[0]
                    moment = step.started + step.seconds * (delays is ended)
                    delays.append(painted(page, count + more) - moment * 1000)
    return begun, ended


def measure():
    with closing(Journal(Home.locate())) as journal:
        long = fill(journal)
    with dashboard_running() as served, chromium() as browser:
        pages = {
            f"open the list of {RUNS:,} runs": ("", "a.row", 100),
            "open a search of every step": ("#/?q=nowhere", ".list .empty", 1),
            f"open a run of {LONG_RUN:,} steps": (f"#/runs/{long}", ".step .waterfall", 1),
        }
        figures = {
            name: [opening(browser, served.link + where, *rows) for _ in range(ROUNDS)]
            for name, (where, *rows) in pages.items()
        }
        figures["a step begins: shown"], figures["a step ends: shown"] = live(browser, served.link)
    print(f"{'':32} {'median':>9} {'worst':>9}")
    for name, times in figures.items():
        print(f"{name:32} {statistics.median(times):6.0f} ms {max(times):6.0f} ms")


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(OPPOSABLE_HOME=home, OPPOSABLE_NETWORK_PORT="0")
        try:
            measure()
        finally:
            end_host(Path(home))


if __name__ == "__main__":
    main()
