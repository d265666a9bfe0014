"""One host takes step after step, and its memory, descriptors and time a step stay flat."""

import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

import opposable
from opposable.practice.apps.shop import PRODUCTS, Product
from soak.homes import own_home
from tests.doors import host_process
from tests.phones import attached, practice_phone

STEPS = 50_000
PHONES = 4
STRETCHES = 10
# Between the second stretch, when caches have filled, and the last.
ALLOWED = {"megabytes": 1.15, "descriptors": 1.2, "threads": 1.3, "cpu_ms": 1.5}


class Reading(NamedTuple):
    steps: int
    megabytes: float
    descriptors: int
    threads: int
    cpu_ms: float  # the host's own, a step: unlike the clock's, it is much the same under load


def run(steps, deadline, seed):
    readings = _drive(steps, deadline, seed)
    size = max(1, len(readings) // STRETCHES)
    stretches = [readings[end - size : end] for end in range(size, len(readings) + 1, size)]
    medians = [Reading(*map(statistics.median, zip(*some, strict=True))) for some in stretches]
    print(f"{readings[-1].steps} steps. Medians of each stretch:", *Reading._fields)
    for reading in medians:
        print(*(f"{value:10.1f}" for value in reading))
    early, late = medians[:2][-1]._asdict(), medians[-1]._asdict()
    return [
        f"{name} grew from {early[name]:.1f} to {late[name]:.1f}"
        for name, factor in ALLOWED.items()
        if late[name] > factor * early[name]
    ]


def _drive(steps, deadline, seed):
    androids = [practice_phone(f"practice-{n}", change=0, toast=0) for n in range(PHONES)]
    phones = [android.phone for android in androids]
    readings, taken, marks = [], 0, itertools.count(seed)
    with own_home() as home, attached(*androids), ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor())
        clients = [stack.enter_context(opposable.connect(f"android:{a.serial}")) for a in androids]
        for client in clients:
            client.do("open", value="shop://products")
        host = host_process(home)
        while not readings or (taken < steps and time.time() < deadline):
            cpu = sum(host.cpu_times()[:2])
            lap = sum(pool.map(_lap, clients, phones, marks))
            cpu_ms = 1000 * (sum(host.cpu_times()[:2]) - cpu) / lap
            taken += lap
            sizes = host.memory_info().rss / 1e6, host.num_fds(), host.num_threads()
            readings.append(Reading(taken, *sizes, cpu_ms))
    return readings


def _lap(client, phone, mark):
    """Records that were never seen before, so that nothing can stay small by repeating."""
    shop = phone.shop
    shop.products = [Product(f"{one.name} {mark}", one.price) for one in PRODUCTS[:4]]
    shop.cart = []
    names = [one.name for one in shop.products]
    steps = [{"action": "tap", "label": "Add", "within": name} for name in names]
    steps += [{"action": "wait", "expect": name} for name in names]
    client.look()
    with opposable.connect(client.client.device) as visitor:  # clients come and go
        visitor.look(find="Add")
    for step in steps:
        client.do([step])
    assert shop.cart == shop.products
    return len(steps) + 2
