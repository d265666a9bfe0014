"""What the contract suite leaves out: several lines and emoji, and text in a report."""

import pytest

from tests import hubs, phones
from tests.flows.suites import play, quick, write

TEXT = 'it\'s "$(id)" `x` %s ${HOME}\nשלום 👩‍👩‍👧 <b>&amp;\\n'


@pytest.mark.parametrize("way", ["adb", "android", "ios", "wda"])
def test_lines_and_emoji_arrive_on_every_phone(way):
    with phones.connected() if way == "adb" else hubs.connected(way) as (client, server):
        client.do("open", value="shop://account", expect="Delivery notes")
        client.do("type", label="Delivery notes", value=TEXT)
        assert server.phone.shop.fields["notes"] == TEXT


def test_a_junit_report_holds_markup_and_control_characters_as_text(home, tmp_path):
    quick(home)
    flows = write(tmp_path, odd='- assertVisible: "]]></failure><a> \\e 👍"')
    assert "]]></failure><a>" in play(flows, timeout=0).failures["odd"]
