"""A step on Android: its time, round trips and dumps. Simulated, on the practice phone."""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import opposable
from tests.doors import configure, end_host, host_process
from tests.phones import connected

# The dump times are published ones. Nobody has published the other two, so they are estimates.
DELAYS = {"change": 0.15, "jar_dump": 0.1, "stock_dump": 2.2, "screenshot": 0.3, "input": 0.05}
# Each step changes the screen: (what is tapped, what must then be in the answer)
THERE_AND_BACK = (("Account", "Delivery notes"), ("Navigate up", "Blue mug"))
PHONES = 32


def walk(client, rounds):
    seconds = []
    for label, wanted in THERE_AND_BACK * rounds:
        started = time.perf_counter()
        answer = client.do("tap", label=label)
        seconds.append(time.perf_counter() - started)
        if wanted not in answer.text:
            raise SystemExit(f"After {label}, the answer lacks {wanted!r}:\n{answer.text}")
    return seconds


def one_phone(path, link, rounds):
    with connected(path=path, link=link, **DELAYS) as (client, android):
        client.do("open", value="shop://products", expect="Products")
        trips, dumps = android.round_trips, android.dumps
        seconds = walk(client, rounds)
        trips, dumps = android.round_trips - trips, android.dumps - dumps
    print(
        f"{path:6} {link * 1000:4.0f} ms {statistics.median(seconds) * 1000:7.0f} ms "
        f"{trips / len(seconds):12.1f} {dumps / len(seconds):6.1f}"
    )


def many_phones(home, count):
    def shop(name):
        with opposable.connect(f"practice:{name}") as client:
            client.do("open", value="shop://products", expect="Products")
            return walk(client, 3)

    with ThreadPoolExecutor(count) as pool:
        seconds = [one for walked in pool.map(shop, range(count)) for one in walked]
    memory = host_process(home).memory_info().rss / 1e6
    print(f"{count:6} {statistics.median(seconds) * 1000:7.0f} ms {memory:8.0f} MB")


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["OPPOSABLE_HOME"], home = folder, Path(folder)
        try:
            print(f"Simulated, with these delays in seconds: {DELAYS}")
            print("path      link       step  round trips  dumps")
            for path, rounds in (("fast", 5), ("stock", 2)):
                for link in (0.002, 0.03):
                    one_phone(path, link, rounds)
            end_host(home)
            configure(home, practice=DELAYS)
            print("\nphones       step  host memory")
            for count in (1, PHONES):
                many_phones(home, count)
        finally:
            end_host(home)


if __name__ == "__main__":
    main()
