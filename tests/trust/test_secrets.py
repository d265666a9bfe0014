"""A password, an API key and a cookie are planted, and sought in every file and every answer."""

import asyncio
import json

import opposable
from tests.dashboard.visiting import dashboard_running
from tests.doors import configure, end_host, mcp_client, run
from tests.model import KEY, call, do, scripted, tap
from tests.site import LOOPBACK_ONLY, need_browser, site  # noqa: F401

PASSWORD, LISTED, COOKIE, TOKEN = (
    "pl4nted pass&word",
    "pl4nted-pin",
    "pl4ntedcookie",
    "pl4ntedtoken",
)
PAGE = f"""<title>Bank</title><label>PIN <input id=pin></label>
<label>Password <input id=word type=password></label><p id=echo></p><button id=go>Sign in</button>
<script>go.onclick = async () => {{
  console.log("signing in with", word.value);
  await fetch("/login?password=" + encodeURIComponent(word.value), {{ method: "POST",
    headers: {{ Authorization: "Bearer " + "{TOKEN[:3]}" + "{TOKEN[3:]}" }},
    body: new URLSearchParams({{ word: word.value, pin: pin.value }}) }});
  echo.textContent = `Wrong: ${{word.value}} / ${{pin.value}}`;
}}</script>"""


def test_no_planted_secret_is_in_any_file_or_answer(home, tmp_path, monkeypatch, site):  # noqa: F811
    need_browser()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIN", LISTED)
    site.route("/login", json.dumps({"access_token": TOKEN}), 401, Set_Cookie=f"id={COOKIE}")
    steps = [
        {"action": "open", "value": site.route("/", PAGE, Set_Cookie=f"session={COOKIE}")},
        {"action": "type", "label": "PIN", "value": "${PIN}"},
        {"action": "type", "label": "Password", "value": PASSWORD},
        tap("Sign in", expect="Wrong"),
    ]
    script = (
        do(*steps, because=f"Typing {PASSWORD}"),
        do({"action": "note", "value": f"The password is {PASSWORD}"}),
        call("shell", command=f"env; cat {home / 'config.json'}"),
        f"It refused {PASSWORD}.",
    )
    with scripted(*script) as model:
        configure(home, browser=LOOPBACK_ONLY, model=model.config, secrets=["PIN"])
        agent = run("run", f"Sign in with {PASSWORD}", "-d", "browser", "--trust", "--debug")
    assert agent.returncode == 0, agent.stderr
    told = {"model": model.prompts[-1].results, "mcp": asyncio.run(over_mcp(steps))}
    assert "Wrong: ••• / ${PIN}" in str(told["model"]) and "/login" in str(told["mcp"])

    with opposable.connect("browser") as browser:
        request = browser.query("network", "login").text.split()[-1]
        told["python"] = [browser.look(), browser.query("network", request)]
    for words in (
        ("export", 1, "-o", "flow.yaml"),
        (
            "test",
            "flow.yaml",
            "-d",
            "browser",
            "-e",
            f"PASSWORD={PASSWORD}",
            "--junit",
            "junit.xml",
        ),
        ("runs", 1, "--json"),
    ):
        done = run(*words)
        told[words[0]] = done.stdout + done.stderr
    assert (tmp_path / "junit.xml").exists(), told["test"]
    with dashboard_running() as dashboard:
        for form in ("", "/flow", "/har", "/html", "/requests"):
            told[f"dashboard{form}"] = dashboard.api.get(f"runs/1{form}").raise_for_status().text
    end_host(home)

    files = [path for folder in (home, tmp_path) for path in folder.rglob("*") if path.is_file()]
    # The user wrote the config, and the browser keeps its own cookies and cache in its profile.
    ours = [path for path in files if path.name != "config.json" and "browser" not in path.parts]
    told |= {str(path): path.read_bytes() for path in ours}
    assert any(name.endswith("journal.db") for name in told)
    leaks = {
        where: text[max(0, text.index(mark) - 80) :][:200]
        for where, said in told.items()
        for mark in ("pl4nted", KEY)
        if mark in (text := str(said))
    }
    assert not leaks


async def over_mcp(steps):
    async with mcp_client("mcp", "-d", "browser") as client:
        calls = [("do", {"steps": steps}), ("look", {}), ("look", {"find": "Wrong"})]
        calls += [("query", {"what": what}) for what in ("logs", "network", "history", "notes")]
        calls += [("query", {"what": "element", "about": name}) for name in ("PIN", "Password")]
        return [(await client.call_tool(*one)).content for one in calls]
