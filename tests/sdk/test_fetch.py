import json
import subprocess
from pathlib import Path

import pytest

import opposable
from tests import needs
from tests.dashboard.visiting import chromium
from tests.doors import configure
from tests.phones import free_port
from tests.reporting import reported, stored
from tests.site import LOOPBACK_ONLY, need_browser

SDK = needs.ROOT / "sdk/js/opposable.mjs"
APP = Path(__file__).with_name("app.mjs")
JSON = "application/json"
RUN = """async ([site, closed, port]) => {
    if (port) (await import("/sdk.js")).reportRequests({ port });
    return (await import("/app.js")).app(site, closed);
}"""


@pytest.fixture(autouse=True)
def routes(site):
    for path in ("/login", "/object", "/xhr"):
        site.route(path, '{"error":"no 🙁"}', 401, kind=JSON)
    site.route("/big", "x" * 3_000_000, kind="text/plain")
    site.route("/sdk.js", SDK.read_text(), kind="text/javascript")
    site.route("/app.js", APP.read_text(), kind="text/javascript")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def visit(browser, site, port, polyfill=False):
    page = browser.new_page()
    page.goto(site.page(""))
    if polyfill:
        source = needs.tool("fetch/node_modules/whatwg-fetch/dist/fetch.umd.js", "dashboard")
        page.evaluate("delete window.fetch")
        page.add_script_tag(path=source)
    tried = []
    page.on("request", lambda request: "/opposable/" in request.url and tried.append(request))
    return page.evaluate(RUN, [site.url, free_port(), port]), tried


def check(got):
    for name in ("login", "object"):
        assert (got[name].method, got[name].status, got[name].source) == ("POST", 401, "fetch")
        assert got[name].request_body == '{"user": "é", "password": "•••"}'
        assert got[name].response_body == '{"error":"no 🙁"}'
        assert ("authorization", "•••") in got[name].request_headers
    assert len(got["big"].response_body) == 64 * 1024
    assert got["closed"].failed
    assert not got["aborted"].failed


@pytest.mark.parametrize("polyfill", [False, True], ids=["web", "react-native's fetch"])
def test_each_request_is_reported_once_and_unchanged(browser, site, listening, port, polyfill):
    assert visit(browser, site, port, polyfill)[0] == visit(browser, site, 0, polyfill)[0]
    check(got := reported(6))
    assert (got["xhr"].url, got["xhr"].request_body) == (f"{site.url}/xhr", "q=mug")
    assert got["xhr"].response_body == '{"error":"no 🙁"}'


def test_it_is_idle_when_nobody_listens(browser, site):
    seen, tried = visit(browser, site, free_port())
    assert seen == visit(browser, site, 0)[0]
    assert 1 <= len(tried) < 6


def test_in_node(site, listening, port):
    script = f"""
        import {{ reportRequests }} from "{SDK.as_uri()}";
        import {{ app }} from "{APP.as_uri()}";
        reportRequests({{ port: {port} }});
        console.log(JSON.stringify(await app("{site.url}", {free_port()})));"""
    command = [needs.program("node", "install Node.js"), "--input-type=module"]
    seen = subprocess.run(command, input=script.encode(), stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(seen) == [[401, 17], [401, 17], [200, 3_000_000], "TypeError", "AbortError"]
    check(reported(5))


def test_a_page_in_our_own_browser_is_heard_once(site, port, home):
    need_browser()
    configure(home, browser=LOOPBACK_ONLY)
    start = f"import {{ reportRequests }} from '/sdk.js'; reportRequests({{ port: {port} }})"
    url = site.page(f"<script type=module>{start}</script><button onclick=fetch('/login')>Go")
    with opposable.connect("browser") as web:
        web.do("open", value=url)
        assert "! GET /login 401" in web.do("tap", label="Go")
        web.look()
    paths = [one.request.url.removeprefix(site.url) for one in stored("browser")]
    assert paths == ["/page1", "/sdk.js", "/login"]
