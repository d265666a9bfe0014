import pytest

from tests.phones import connected


@pytest.mark.parametrize(("action", "value"), [("type", "30"), ("select", "30%")])
def test_a_phones_slider_is_set_by_touch(action, value):
    with connected(app="settings") as (client, android):
        assert "Brightness = 30" in client.do(action, label="Brightness", value=value)
        assert android.phone.brightness == 30
        assert client.do(action, label="Brightness", value="dim", check=False).text.startswith(
            "refused"
        )
        assert "stopped at" in client.do(action, label="Brightness", value="300", check=False)


def test_a_range_that_is_not_0_to_100_is_found_by_reading_back(page):
    page.open("""<div role=slider aria-label=Heat aria-valuenow=10 style="height:20px;width:400px"
        onclick="this.ariaValueNow = Math.round(10 + event.offsetX / 20)"></div>""")
    assert "Heat = 22" in page.do("select", label="Heat", value="22")
