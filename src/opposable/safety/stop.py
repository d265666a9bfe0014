"""The emergency stop. It is a file, so it outlives the host and reaches every process."""

from opposable.core.errors import Stopped
from opposable.core.home import Home

_FLAG = "opposable-stopped"


def stop(home: Home) -> None:
    (home.folder() / _FLAG).touch(0o600)


def resume(home: Home) -> None:
    (home.data / _FLAG).unlink(missing_ok=True)


def is_stopped(home: Home) -> bool:
    return (home.data / _FLAG).exists()


def check_running(home: Home) -> None:
    if is_stopped(home):
        raise Stopped(
            "The user has stopped everything.", "Only they can go on, with `opposable resume`."
        )
