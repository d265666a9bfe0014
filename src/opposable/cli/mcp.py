import asyncio
import os
import secrets
from contextlib import closing

import click

from opposable.cli import options
from opposable.host.client import Client
from opposable.server.serving import Request, build_server, serve_stdio
from opposable.server.sessions import Sessions
from opposable.tools.tool import Tool

ANSWER_SECS = 50  # clients give up at 60


@click.command("mcp", epilog="Example: claude mcp add opposable -- opposable mcp")
@click.option("--http", is_flag=True, help="Serve Streamable HTTP and SSE on loopback, not stdio.")
@click.option("--port", default=8931, type=click.IntRange(0, 65535), help="0 takes any free one.")
@click.option("--origin", multiple=True, help="Let web pages from this origin call. Repeatable.")
@options.common
def command(http: bool, port: int, origin: tuple[str, ...]) -> None:
    """Serve look, do and query to an MCP client.

    Over HTTP the token is OPPOSABLE_TOKEN, or else a new one, printed at the start.
    """
    context = options.context()
    device, debug = options.given("device"), bool(options.given("debug"))
    with closing(Sessions(lambda: Client(context, "mcp", device, debug, ANSWER_SECS))) as sessions:

        def tools(request: Request) -> list[Tool]:
            return sessions.tools(request)

        server = build_server(tools)
        if not http:
            return asyncio.run(serve_stdio(server))
        from opposable.core.loopback import listen, serve
        from opposable.server.http import http_app

        token = os.environ.get("OPPOSABLE_TOKEN") or secrets.token_urlsafe(24)
        listener = listen(port)
        base = f"http://127.0.0.1:{listener.getsockname()[1]}"
        click.echo(f"Streamable HTTP: {base}/mcp?token={token}", err=True)
        click.echo(f"SSE: {base}/sse?token={token}", err=True)
        app = http_app(server, token, [*origin, *context.config.origins])
        return asyncio.run(serve(app, listener))
