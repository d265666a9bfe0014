"""A home, and so a host, that one run has to itself."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.doors import end_host
from tests.phones import free_port


@contextmanager
def own_home():
    with tempfile.TemporaryDirectory(prefix="soak") as folder:
        os.environ.update(
            OPPOSABLE_HOME=folder,
            OPPOSABLE_NETWORK_PORT="0",
            ANDROID_ADB_SERVER_PORT=str(free_port()),
        )
        try:
            yield Path(folder)
        finally:
            end_host(Path(folder))
