"""Round trips and time for a step over WebDriver. Simulated, on the practice phone."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import opposable
from tests.doors import end_host
from tests.hubs import hub, point_at

SERVERS = {"android": "Appium, Android", "ios": "Appium, iOS", "wda": "WebDriverAgent"}
LINKS = (0.01, 0.3)  # a server on this computer, and a cloud
TAPS = [{"action": "tap", "label": "Remember me"}] * 4


def measure(server, calls, steps):
    """The round trips and the seconds of one step, where each call makes `steps` of them."""
    before, seconds = len(server.calls), []
    for call in calls:
        started = time.perf_counter()
        call()
        seconds.append((time.perf_counter() - started) / steps)
    return (len(server.calls) - before) / len(calls) / steps, statistics.median(seconds)


def one_server(mode, link):
    with hub(mode, link=link, change=0.15) as server, opposable.connect(point_at(server)) as client:
        client.look()
        words = iter(("ada", "grace"))
        costs = (
            measure(server, [client.look] * 2, 1),
            measure(server, [lambda: client.do(TAPS[:1])] * 3, 1),
            measure(server, [lambda: client.do(TAPS)], len(TAPS)),
            measure(server, [lambda: client.do("type", label="Email", value=next(words))] * 2, 1),
        )
        shop = server.phone.shop
        if not shop.remember or shop.fields != {"email": "grace"}:
            raise SystemExit(f"{SERVERS[mode]}: the phone did not get what was sent")
        end_host(Path(os.environ["OPPOSABLE_HOME"]))
    cells = "".join(f"{trips:7.1f} {seconds * 1000:5.0f} ms" for trips, seconds in costs)
    print(f"{SERVERS[mode]:16}{link * 1000:4.0f} ms{cells}")


def main():
    heads = "".join(f"{head:>16}" for head in ("look", "tap", "tap in a batch", "type"))
    print(f"Round trips, and time\n{'server':16}{'link':>7}{heads}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["OPPOSABLE_HOME"] = folder
        try:
            for mode in SERVERS:
                for link in LINKS:
                    one_server(mode, link)
        finally:
            end_host(Path(folder))


if __name__ == "__main__":
    main()
