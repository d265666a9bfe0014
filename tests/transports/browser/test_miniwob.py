"""A few of the tasks in `python -m bench.miniwob`, judged by their pages."""

import pytest

from bench.miniwob import play
from tests.needs import tool
from tests.site import serving

NO_HURRY = "<script>core.EPISODE_MAX_TIME = 120000</script>"


@pytest.mark.parametrize("kind", ["click-menu", "use-autocomplete", "email-inbox", "drag-box"])
def test_task(browser, kind):
    with serving(tool("miniwob/miniwob/html", "browser")) as site:
        reward, _ = play(browser, site, kind, seed=1, extra=NO_HURRY)
    assert reward == 1
