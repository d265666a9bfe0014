import asyncio

import click

from opposable.cli import options
from opposable.server.serving import build_server, serve_stdio
from opposable.tools.droid.tool import droid_tool


@click.command("droid", epilog="Example: claude mcp add droid -- opposable droid")
@options.config_option
def command() -> None:
    """Serve only the droid tool to an MCP client, in place of droid-mcp-rs.

    The tool hands coding tasks to Factory's Droid CLI, found at DROID_BIN or else on PATH.
    """
    tools = [droid_tool(options.context())]
    asyncio.run(serve_stdio(build_server(lambda _: tools)))
