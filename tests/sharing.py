"""One host for a whole module, whose tests need no journal or device of their own.

Starting a host is most of a short test's time. Import both fixtures.
"""

import pytest

from opposable.core.home import Home
from opposable.safety.stop import resume
from tests.doors import end_host


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    yield folder
    end_host(folder)


@pytest.fixture(name="home", autouse=True)
def one_host(home, shared_home, monkeypatch):
    monkeypatch.setenv("OPPOSABLE_HOME", str(shared_home))
    (shared_home / "config.json").unlink(missing_ok=True)
    resume(Home.locate())
    return shared_home
