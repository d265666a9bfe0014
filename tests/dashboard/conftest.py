from contextlib import closing

import pytest

from opposable.core.home import Home
from opposable.journal.journal import Journal
from tests.dashboard.visiting import chromium, dashboard_running


@pytest.fixture
def dashboard(home):
    with dashboard_running() as served:
        yield served


@pytest.fixture
def journal(home):
    with closing(Journal(Home.locate())) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails its test if a script throws, the policy blocks anything, or a request leaves."""
    faults = []

    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:", "file:")):
            faults.append(request.url)

    with closing(browser.new_page(viewport={"width": 1440, "height": 900})) as opened:
        opened.on("pageerror", faults.append)
        opened.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
        opened.on("request", check_request)
        yield opened
    assert not faults
