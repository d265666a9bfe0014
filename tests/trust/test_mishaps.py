"""A full disk, a killed client, a locked phone, and clients side by side."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import opposable
from opposable.practice.apps.shop import PRODUCTS
from tests.doors import eventually, host_process, run
from tests.phones import SERIAL, connected

TOGGLE = {"action": "tap", "label": "Remember me"}
linux = pytest.mark.skipif(sys.platform != "linux", reason="limits another process, as Linux can")


def fill_disk(home, full=True):
    """To the host, a limit on its files' size is a full disk."""
    most = 1 if full else psutil.RLIM_INFINITY
    host_process(home).rlimit(psutil.RLIMIT_FSIZE, (most, psutil.RLIM_INFINITY))


@linux
def test_on_a_full_disk_nothing_is_sent_unrecorded_and_space_is_all_it_needs(home):
    with connected() as (client, android):
        client.look()
        fill_disk(home)
        answer = client.do(TOGGLE, check=False)
        assert answer.text.startswith("refused") and "disk is full" in answer
        assert not android.phone.received
        assert "Remember me = off" in client.look()
        fill_disk(home, False)
        assert "Remember me = on" in client.do(TOGGLE)


@linux
def test_a_disk_that_fills_during_a_step_does_not_hide_that_it_was_done(home):
    with connected() as (client, android):
        client.look()
        android.phone.on_toast.append(lambda _: fill_disk(home))
        answer = client.do({"action": "tap", "label": "Forgot password?"}, TOGGLE, check=False)
        fill_disk(home, False)
    assert [step.outcome for step in answer.steps] == ["ok", "refused"]
    assert "Reset link sent" in answer and len(android.phone.received) == 1


def test_a_killed_client_sends_no_more_and_its_lease_ends():
    script = f"""if True:
        import opposable
        phone = opposable.connect("android:{SERIAL}", lease=True)
        phone.do({TOGGLE} | dict(expect="Never", timeout=100), {TOGGLE})"""
    with (
        connected() as (client, android),
        subprocess.Popen([sys.executable, "-c", script]) as doomed,
    ):
        eventually(lambda: android.phone.received, 60)
        doomed.kill()
        eventually(lambda: client.do("tap", label="Email", check=False).ok)
        assert [one.id for one in android.phone.received] == ["remember", "email"]
    runs = json.loads(run("runs", "--json").stdout)
    steps = [json.loads(run("runs", one["id"], "--json").stdout)["steps"] for one in runs]
    assert [("tap 'Remember me'", "stopped")] in [
        [(step["title"], step["outcome"]) for step in some] for some in steps
    ]


def test_a_step_that_was_sent_and_then_stopped_says_so():
    with connected() as (client, android), ThreadPoolExecutor() as pool:
        call = pool.submit(client.do, TOGGLE | {"expect": "Never", "timeout": 100}, check=False)
        eventually(lambda: android.phone.received, 60)
        run("stop")
        assert "The action itself was sent" in call.result()


def test_two_clients_at_once_each_reach_their_own_rows():
    def buy(products):
        with opposable.connect(f"android:{SERIAL}") as shopper:
            elements = shopper.look().screen.elements
            adds = [one.number for one in elements if one.label == "Add"]
            for product in products:
                shopper.do("tap", element=adds[PRODUCTS.index(product)])

    lists = PRODUCTS[:3] * 3, PRODUCTS[3:6] * 3
    with connected() as (client, android), ThreadPoolExecutor() as pool:
        client.do("open", value="shop://products")
        list(pool.map(buy, lists))
    cart = android.phone.shop.cart
    assert tuple(tuple(item for item in cart if item in wanted) for wanted in lists) == lists


@pytest.mark.parametrize("path", ["fast", "stock"])
def test_a_phone_that_locks_itself_gets_no_tap_until_it_is_unlocked(path):
    with connected(path=path, stock_dump=0.1) as (client, android):
        client.look()
        android.phone.locked = True
        assert "Unlock it by hand" in client.do(TOGGLE, check=False)
        assert not android.phone.received
        android.phone.locked = False
        assert "Remember me = on" in client.do(TOGGLE)
