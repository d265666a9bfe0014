"""`opposable droid`, through a real MCP client."""

import asyncio

import psutil
import pytest
import toon_format

from tests.doors import mcp_client, run


def in_session(script, *words):
    async def main():
        async with mcp_client(*(words or ["droid"])) as client:

            async def call(progress=None, **arguments):
                result = await client.call_tool("droid", arguments, progress_callback=progress)
                fields = toon_format.loads(result.content[0].text)
                assert bool(result.is_error) is not fields["success"]
                return fields

            return await script(client, call)

    return asyncio.run(main())


def test_events_become_progress(droid):
    droid.plays(
        "emit('tool_call', toolName='Read', parameters={'file_path': 'a.py'}); await_go(); finish()"
    )
    heard = []

    async def listen(done, total, message):
        heard.append(message)
        if message == "Read a.py":
            (droid.folder / "go").touch()

    async def script(client, call):
        assert [tool.name for tool in (await client.list_tools()).tools] == ["droid"]
        return await call(listen, PROMPT="a")

    assert in_session(script)["message"] == "Done."
    assert [news for news in heard if news != "still working"][:2] == [
        "SESSION_ID s-1",
        "Read a.py",
    ]


def test_the_main_server_offers_it_too(droid):
    assert in_session(lambda _, call: call(PROMPT="a"), "mcp")["message"] == "Done."


def test_a_missing_cli_is_explained(droid):
    droid.setenv("DROID_BIN", "/nowhere/droid")
    assert "DROID_BIN" in in_session(lambda _, call: call(PROMPT="a"))["error"]


def test_a_background_task_is_collected_later(droid):
    droid.plays("say('Begun.'); await_go(); finish()")

    async def script(_, call):
        started = await call(PROMPT="a", background=True)
        assert started["status"].startswith("running")
        (droid.folder / "go").touch()
        return await call(collect=started["TASK_ID"]), await call(collect="s-1")

    first, again = in_session(script)
    assert first == again
    assert (first["message"], "status" in first) == ("Begun.\nDone.", False)


@pytest.mark.parametrize("how", ["Timeout", "Stopped", "Cancelled", "abandoned"])
def test_an_ended_task_leaves_no_process_and_keeps_its_id_and_text(droid, how):
    droid.plays("hang()")

    async def script(_, call):
        arguments = {"timeout_secs": 3 if how == "Timeout" else 0, "background": how == "Cancelled"}
        calling = asyncio.create_task(call(PROMPT="a", **arguments))
        pids = await asyncio.to_thread(droid.hanging)
        if how == "abandoned":
            calling.cancel()
            answer = await call(collect="last")
        elif how == "Cancelled":
            answer = await call(cancel=(await calling)["TASK_ID"])
        else:
            if how == "Stopped":
                assert run("stop").returncode == 0
            answer = await calling
        droid.await_end_of(pids)
        if how == "Stopped":
            assert "opposable resume" in (await call(PROMPT="again"))["error"]
            assert droid.called["stdin"] == "a"
        return answer

    answer = in_session(script)
    assert (answer["SESSION_ID"], answer["message"]) == ("s-1", "So far.")
    assert answer["error"].startswith(how.replace("abandoned", "Cancelled"))


def test_a_background_task_ends_with_its_server(droid):
    droid.plays("hang()")

    async def script(_, call):
        await call(PROMPT="a", background=True)
        return droid.hanging()

    droid.await_end_of(in_session(script))


def test_droid_does_not_outlive_a_killed_server(droid):
    droid.plays("say(str(os.getpid())); time.sleep(120)")

    async def script(_, call):
        said = asyncio.Queue()
        calling = asyncio.create_task(call(lambda *news: said.put(news[2]), PROMPT="a"))
        while not (pid := await said.get()).isdigit():
            pass
        psutil.Process(int(pid)).parent().kill()
        await asyncio.gather(calling, return_exceptions=True)
        return int(pid)

    droid.await_end_of([in_session(script)])
