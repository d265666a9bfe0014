"""Times `look` and a step in a real browser, through the host, and checks each step's answer.

python -m bench.browser
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import opposable
from bench.miniwob import PAGES
from tests.doors import configure, end_host
from tests.site import LOOPBACK_ONLY, serving

ROUNDS = 30
ROW = "<tr><td>Order {0}<td><a href=#>Details</a><td><button onclick='count(this)'>Add {0}</button>"
LONG_PAGE = (
    "<script>let n = 0; const count = () => out.textContent = `Added ${++n} times`</script>"
    "<p id=out>Nothing added</p><table>" + "".join(map(ROW.format, range(1667))) + "</table>"
)


def toggled(label):
    return lambda n: ({"action": "tap", "label": label}, f"{label} = {'off' if n % 2 else 'on'}")


def typed(label):
    return lambda n: ({"action": "type", "label": label, "value": f"CODE{n}X"}, f"CODE{n}X")


def milliseconds(action):
    """The median and the ninth decile."""
    times = []
    for n in range(ROUNDS):
        started = time.perf_counter()
        action(n)
        times.append((time.perf_counter() - started) * 1000)
    return f"{statistics.median(times):>7.1f}{statistics.quantiles(times, n=10)[-1]:>7.1f}"


def measure(browser, name, url, step_for):
    def step(n):
        written, expected = step_for(n)
        answer = browser.do(written).text
        assert expected in answer, f"{expected!r} is missing from:\n{answer}"

    browser.do("open", value=url)
    steps = milliseconds(step)
    print(f"{name:24}{milliseconds(lambda _: browser.look())}{steps}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder, serving(PAGES) as site:
        os.environ["OPPOSABLE_HOME"] = folder
        configure(Path(folder), browser=LOOPBACK_ONLY)
        alaska, american = (f"{site.url}/flight/{name}/index.html" for name in ("Alaska", "AA"))
        work = {
            "Alaska, tap": (alaska, toggled("One-way")),
            "Alaska, type": (alaska, typed("From")),
            "American, tap": (american, toggled("Show refundable only")),
            "10,000 nodes, tap": (
                site.page(LONG_PAGE),
                lambda n: ({"action": "tap", "label": f"Add {n % 20}"}, f"Added {n + 1} times"),
            ),
        }
        print(f"{'milliseconds':24}{'look':>7}{'90%':>7}{'step':>7}{'90%':>7}")
        try:
            with opposable.connect("browser") as browser:
                for name, (url, step_for) in work.items():
                    measure(browser, name, url, step_for)
        finally:
            end_host(Path(folder))


if __name__ == "__main__":
    main()
