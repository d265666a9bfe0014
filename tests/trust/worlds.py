"""The practice phone and a web page, as worlds for `walking.py`.

A key is a tuple that ends with the record which the control acts on, if any.
"""

import json
import os
import queue
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from websockets.sync.server import serve

import opposable
from opposable.practice.apps.app import Dialog
from opposable.practice.apps.shop import PRODUCTS
from opposable.practice.views import Layer
from tests.doors import configure
from tests.phones import connected
from tests.site import LOOPBACK_ONLY, need_browser, serving

_AWAY = ("account",)  # leads to the buttons that crash


class Shop:
    def __init__(self, phone):
        self.phone = phone
        self._place = ""
        phone.clock, phone.shop.pages = "09:41", [phone.shop.catalogue]

    def disturb(self, chance):
        phone, shop = self.phone, self.phone.shop
        item, coin = chance.choice(PRODUCTS), chance.random() < 0.5
        asks = Dialog(f"Forget {item.name}?", buttons={"Cancel": None, "Forget": None})
        changes = {
            "reorder": lambda: shop.reorder(chance.random()),
            "recycle": lambda: shop.recycle(chance.choice((1, 2, -1))),
            "banner": lambda: setattr(phone, "banner", f"{item.name} on sale" * coin),
            "dialog": lambda: setattr(phone, "dialog", asks if coin else None),
            "keyboard": lambda: vars(phone).update(keyboard=coin, resizes=chance.random() < 0.5),
            "rotate": lambda: setattr(phone, "rotation", int(chance.random() < 0.3)),
            "scroll": lambda: shop.scrolled.update(products=chance.randrange(400)),
            "lone row": lambda: setattr(shop, "cart", [item]),
            "other product": lambda: shop.go(partial(shop.product, item)),
            "list": lambda: vars(shop).update(pages=[shop.catalogue], cart=shop.cart[:3]),
        }
        name = chance.choices(list(changes), (2, 4, 4, 2, 3, 3, 3, 2, 1, 3))[0]
        with phone.lock:
            changes[name]()
            phone.keyboard &= not phone.dialog
        return name

    def key_at(self, x, y):
        view = self._view_at(self.phone.windows(), x, y)
        return self._key(view) if view and view.id not in _AWAY else None

    def reachable(self, key):
        """It shows whole, and so does its row."""
        windows = self.phone.windows()
        views = [view for one in windows for view in one.root.walk() if view.touchable]
        row = [view for view in views if key[-1] and view.about == key[-1]]
        for view in (view for view in views if self._key(view) == key):
            left, top, right, bottom = view.box
            spots = ((left + 1, top + 1), (right - 2, bottom - 2))
            clear = all(self._view_at(windows, *spot) in (view, *row) for spot in spots)
            if clear and all(one.visible == one.box for one in row) and len(row) <= 2:
                return True
        return False

    def taps(self):
        """Since the last call, and on the page that was showing then."""
        with self.phone.lock:
            taps = [one for one in self.phone.received if one.kind != "swipe"]
            keys = [(self._place, one.id, one.text * (not one.about), one.about) for one in taps]
            self.phone.received.clear()
            self._place = self._title()
        return [_steady(key) for key in keys]

    def _key(self, view):
        label = (view.shown or view.description) * (not view.about)
        return _steady((self._title(), view.id, label, view.about))

    def _title(self):
        return next(view.text for view in self.phone.views() if view.id.lower().endswith("title"))

    @staticmethod
    def _view_at(windows, x, y):
        for window in reversed(windows):
            if window.root.box.holds(x, y) or window.layer is Layer.DIALOG:
                under = (one for one in window.root.walk() if one.visible.holds(x, y))
                hit = [one for one in under if one.touchable]
                return hit[-1] if hit and window.layer is not Layer.KEYBOARD else None
        return None


def _steady(key):
    """A picker's text is its value."""
    return (key[0], key[1], "", "") if key[1] == "size" else key


class Page:
    """`people.html`, which does as it is told over a WebSocket."""

    def __init__(self, socket):
        self._socket = socket

    def disturb(self, chance):
        return self._call("disturb", chance.random(), chance.random())

    def key_at(self, x, y):
        return tuple(self._call("keyAt", x, y) or ())

    def reachable(self, key):
        return self._call("reachable", key)

    def taps(self):
        return list(map(tuple, self._call("taps")))

    def _call(self, *call):
        self._socket.send(json.dumps(call))
        return json.loads(self._socket.recv(60))


@contextmanager
def phone(path):
    with connected(path=path, change=0, toast=0) as (client, android):
        yield client, Shop(android.phone)


@contextmanager
def browser():
    need_browser()
    configure(Path(os.environ["OPPOSABLE_HOME"]), browser=LOOPBACK_ONLY)
    sockets, done = queue.Queue(), threading.Event()

    def hold(socket):
        sockets.put(socket)
        done.wait()

    with (
        serve(hold, "127.0.0.1", 0, ping_interval=None) as server,
        serving(Path(__file__).parent) as site,
        opposable.connect("browser") as client,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            client.do("open", value=f"{site.url}/people.html?{server.socket.getsockname()[1]}")
            yield client, Page(sockets.get(timeout=60))
        finally:
            done.set()


WORLDS = {"fast": partial(phone, "fast"), "stock": partial(phone, "stock"), "browser": browser}
