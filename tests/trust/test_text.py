"""What the contract suite leaves out: lines and emoji, app ids, URLs and reports."""

from urllib.parse import unquote

import pytest

import opposable
from tests import hubs, phones
from tests.flows.suites import play, quick, write
from tests.site import need_browser, site  # noqa: F401
from tests.transports.android.test_typing import through_sh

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


def test_a_screens_text_attaches_no_file_to_a_junit_report(tmp_path):
    with phones.connected() as (_, android):
        android.phone.banner = "[[ATTACHMENT|private.txt]]"
        flow = "- copyTextFrom: {id: banner}\n- evalScript: ${console.log(maestro.copiedText)}"
        report = play(write(tmp_path, odd=flow), device=f"android:{phones.SERIAL}").all_passed()
    assert "private.txt" in report.steps["odd"] and "[[ATTACHMENT|" not in report.steps["odd"]


def test_an_apps_name_never_reaches_the_phones_shell_and_a_link_only_as_one_word():
    odd = TEXT.replace("id", "echo odd")
    with phones.connected() as (client, android):
        for action in ("launch", "stop", "reset"):
            for name in (odd, f"com.example.shop/{odd}"):
                assert "There is no app" in client.do(action, value=name, check=False)
        client.do("set", value=f"permission={odd}:allow", check=False)
        for what in ("apps", "logs", "crashes"):
            client.query(what, odd)
        client.do("open", value=f"shop://cart?{odd}")
    (link,) = (call.removeprefix("exec:") for call in android.calls if "odd" in call)
    assert through_sh(link)[-1] == f"shop://cart?{odd}"


def test_a_url_reaches_its_server_as_it_was_written(home, site):  # noqa: F811
    need_browser()
    quick(home)
    query = TEXT.replace("\n", " ")  # a URL has no line breaks
    with opposable.connect("browser") as browser:
        browser.do("open", value=f"{site.route('/find', 'Found')}?{query}", expect="Found")
    assert unquote(site.requests[0][1]) == f"/find?{query}"
