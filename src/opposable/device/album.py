"""Keeps a run's screenshots, off the step's own thread."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from uuid import uuid4

from opposable.core.errors import OpposableError
from opposable.core.home import write_atomically
from opposable.core.masking import Masker
from opposable.device.caller import Caller
from opposable.device.showing import picture_of
from opposable.journal.journal import Journal
from opposable.screen.element import Screen
from opposable.transports.contract import Transport


class Album:
    def __init__(self, journal: Journal, masker: Masker) -> None:
        self._journal, self._masker = journal, masker
        self.transport: Transport | None = None  # while the device is open
        self._camera = ThreadPoolExecutor(1, "camera")
        self._darkroom = ThreadPoolExecutor(1, "darkroom")
        self._last: tuple[Screen | None, int, str] = (None, 0, "")
        self._shot: Future[None] | None = None
        self._developing: Future[None] | None = None

    def keep(self, screen: Screen, caller: Caller) -> str:
        """The picture's name, at once. Only `--debug` waits for it to be taken."""
        transport = self.transport
        if not (transport and (caller.debug or (caller.pictures and not transport.private))):
            return ""
        if self._last[0] is screen and self._last[1] == caller.run:
            return self._last[2]
        name = f"{caller.run}/{uuid4().hex[:12]}.jpg"
        self._last = (screen, caller.run, name)
        if self._shot:
            self._shot.cancel()  # its turn has not come, and its screen has gone
        self._shot = self._camera.submit(self._take, transport, screen, name, caller.debug)
        if caller.debug:
            self._shot.result()
        return name

    def await_shot(self) -> None:
        """A picture is masked by its own screen, so it must be taken before a secret is typed."""
        if self._shot:
            wait([self._shot])

    def finish(self) -> None:
        """Returns when every picture is on disk."""
        for worker in (self._camera, self._darkroom):
            worker.submit(int).result()

    def _take(self, transport: Transport, screen: Screen, name: str, debug: bool) -> None:
        with suppress(OpposableError):
            image = transport.capture()

            def develop() -> None:
                picture = picture_of(image, screen, self._masker, numbers=debug)
                path = self._journal.picture_path(name)
                self._journal.home.folder("pictures", path.parent.name)
                write_atomically(path, picture)

            if self._developing:  # or a slow disk would pile whole screenshots up in memory
                wait([self._developing])
            self._developing = self._darkroom.submit(develop)
            if debug:
                wait([self._developing])
