"""Keeps a run's screenshots, off the step's own thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple
from uuid import uuid4

from msgspec.structs import replace

from opposable.core.errors import OpposableError
from opposable.core.home import write_atomically
from opposable.core.masking import Masker
from opposable.device.blotting import Scene, picture_of
from opposable.device.caller import Caller
from opposable.journal.journal import Journal
from opposable.screen.element import Screen
from opposable.transports.contract import Transport


class _Late(NamedTuple):
    """A shot that an action overtook. It may show a later screen than the one that masks it."""

    develop: Callable[[], None]
    sent: int  # the actions that it may show the outcome of
    exposures: int  # as counted before it was asked for


class Album:
    def __init__(self, journal: Journal, masker: Masker) -> None:
        self._journal, self._masker = journal, masker
        self.transport: Transport | None = None  # while the device is open
        self.scene = Scene()
        self._camera = ThreadPoolExecutor(1, "camera")
        self._darkroom = ThreadPoolExecutor(1, "darkroom")
        self._last: tuple[Screen | None, int, str] = (None, 0, "")
        self._shot: Future[None] | None = None
        self._developing: Future[None] | None = None
        self._late: list[_Late] = []  # the camera's own
        self._sent = self._seen = 0  # actions, and those whose outcome has been read
        self._exposures = 0  # screens with a secret on them
        self._exposed = False  # the last one is such

    def keep(self, screen: Screen, caller: Caller) -> str:
        """The picture's name, at once. Only `--debug` waits for it to be taken."""
        transport, self.scene = self.transport, self.scene.showing(screen)
        if not (transport and (caller.debug or (caller.pictures and not transport.private))):
            return ""
        if self._last[0] is screen and self._last[1] == caller.run:
            self._seen = self._sent
            return self._last[2]
        name = f"{caller.run}/{uuid4().hex[:12]}.jpg"
        self._last = (screen, caller.run, name)
        shot = (transport, self.scene, name, caller.debug, self._sent, self._exposures)
        self._exposed = bool(self.scene.secrets(self._masker))
        self._exposures += self._exposed
        self._seen = self._sent
        if self._shot:
            self._shot.cancel()  # its turn has not come, and its screen has gone
        self._shot = self._camera.submit(self._take, *shot)
        if caller.debug:
            self._shot.result()
        return name

    def typing_secret(self) -> None:
        self.scene, self._exposed = replace(self.scene, typed=True), True

    def before_action(self) -> None:
        """A picture is masked by its own screen, so it is taken before a secret comes or moves."""
        if self._exposed and self._shot:
            wait([self._shot])
        self._sent += 1

    def finish(self) -> None:
        """Returns when every picture is on disk."""
        self._camera.submit(self._develop_late)
        self._camera.submit(self._late.clear).result()  # what followed these was never read
        self._darkroom.submit(int).result()

    def _take(
        self, transport: Transport, scene: Scene, name: str, debug: bool, sent: int, exposures: int
    ) -> None:
        with suppress(OpposableError):
            image = transport.capture()

            def develop() -> None:
                picture = picture_of(image, scene, self._masker, numbers=debug)
                path = self._journal.picture_path(name)
                self._journal.home.folder("pictures", path.parent.name)
                write_atomically(path, picture)

            if (now := self._sent) == sent:
                self._develop(develop)
            else:
                self._late.append(_Late(develop, now, exposures))
            self._develop_late()
            if debug and self._developing:
                wait([self._developing])

    def _develop_late(self) -> None:
        """Once the screens that followed have been read, and none of them showed a secret."""
        while self._late and self._late[0].sent <= self._seen:
            late = self._late.pop(0)
            if late.exposures == self._exposures:
                self._develop(late.develop)

    def _develop(self, develop: Callable[[], None]) -> None:
        if self._developing:  # or a slow disk would pile whole screenshots up in memory
            wait([self._developing])
        self._developing = self._darkroom.submit(develop)
