"""The host's devices: which one a name means, who holds it, and when it is let go."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from opposable.core.context import Context
from opposable.core.errors import OpposableError, Refused, UsageError
from opposable.core.records import DeviceInfo
from opposable.device.books import Books
from opposable.device.device import Device
from opposable.host.session import Session
from opposable.transports.registry import platform_of, platforms, transport_class

T = TypeVar("T")
_DISCOVERY_SECS = 15
_FORGET_SECS = 3600


class Station:
    """A device and its one worker, so that steps on it never interleave."""

    def __init__(self, device: Device, private: bool) -> None:
        self.device = device
        self.private = private
        self.holder: Session | None = None
        self.users: set[Session] = set()
        self.used = time.monotonic()
        self._worker = ThreadPoolExecutor(1, device.name)
        self._persons: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._latest = self._worker.submit(lambda: None)

    def submit(self, work: Callable[[], T], person: bool = False) -> Future[T]:
        """The `person`'s work is also done from within a paused call, which holds the worker."""
        future: Future[T] = Future()

        def run() -> None:
            if not future.done() and future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)
                self.used = time.monotonic()

        if person:
            self._persons.put(run)
        self._latest = self._worker.submit(partial(self.serve_person, 0) if person else run)
        return future

    def serve_person(self, seconds: float) -> None:
        """On the worker."""
        with suppress(Empty):
            self._persons.get(timeout=seconds)()

    def close(self) -> Future[None]:
        return self.submit(self.device.close)

    def check_free(self, session: Session) -> None:
        if self.holder not in (None, session):
            raise Refused(
                f"{self.device.name} is leased by another client.",
                "Wait for its run to end, or use another device.",
            )

    def rested(self, seconds: float) -> bool:
        return self._latest.done() and time.monotonic() - self.used > seconds

    @property
    def idle(self) -> bool:
        sight = self.device.sight
        return sight is not None and self.rested(sight.transport.idle_secs)


class Fleet:
    def __init__(self, books: Books) -> None:
        self._books = books
        self._stations: dict[Hashable, Station] = {}
        self._lock = threading.Lock()

    @property
    def stations(self) -> list[Station]:
        with self._lock:
            return list(self._stations.values())

    def station(self, name: str, context: Context) -> Station:
        name = name or self._only_phone(context)
        platform, address = platform_of(name), name.strip().partition(":")[2]
        kind = transport_class(platform)
        address, place = kind.identify(address, context)
        name = f"{platform}:{address}" if address else platform
        with self._lock:
            if (name, place) not in self._stations:
                device = Device(name, lambda context: kind(address, context), self._books)
                self._stations[name, place] = Station(device, kind.private)
            return self._stations[name, place]

    def opened(self, name: str) -> Station:
        """The device that some client is using under that name, whatever its settings."""
        stations = [one for one in self.stations if one.device.name == name and one.device.sight]
        if not stations:
            raise Refused(f"{name} is not in use.", "Start a run on it first.")
        return max(stations, key=lambda station: station.used)

    def lease(self, station: Station, session: Session) -> None:
        with self._lock:
            station.check_free(session)
            station.holder = session

    def leave(self, session: Session) -> None:
        for station in self.stations:
            if station.holder is session:
                station.holder = None
            if session in station.users:
                station.users.discard(session)
                station.submit(partial(_release_if_paid, station))

    def forget_unused(self) -> list[Station]:
        """Every saved tree that is ever read is a device, and would keep its thread and screens."""
        with self._lock:
            unused = [
                key
                for key, one in self._stations.items()
                if not (one.device.sight or one.holder) and one.rested(_FORGET_SECS)
            ]
            return [self._stations.pop(key) for key in unused]

    def close_all(self, seconds: float) -> None:
        wait([station.close() for station in self.stations], seconds)

    def _only_phone(self, context: Context) -> str:
        devices = discover(context)
        phones = [device for device in devices if device.phone]
        if len(phones) == 1:
            return phones[0].name
        cause = "Several phones are attached." if phones else "No phone is attached."
        raise UsageError(cause, f"Name one of these as the device:\n{list_devices(devices)}")


def _release_if_paid(station: Station) -> None:
    sight = station.device.sight
    if sight and sight.transport.paid and not station.users:
        station.device.close()


def discover(context: Context) -> list[DeviceInfo]:
    """Every platform at once. One that fails or hangs hides none of the others."""

    def search(platform: str) -> list[DeviceInfo]:
        try:
            return list(transport_class(platform).discover(context))
        except OpposableError as error:
            return [DeviceInfo(platform, ready=False, problem=" ".join(str(error).split()))]
        except Exception:
            logging.exception("discovering %s", platform)
            return []

    pool = ThreadPoolExecutor(len(platforms()))
    searches = [pool.submit(search, platform) for platform in sorted(platforms())]
    wait(searches, _DISCOVERY_SECS)
    pool.shutdown(wait=False)
    return [device for search in searches if search.done() for device in search.result()]


def list_devices(devices: list[DeviceInfo]) -> str:
    return "\n".join(
        " ".join(f"{one.name} {one.description} {one.problem and f'({one.problem})'}".split())
        for one in devices
    )
