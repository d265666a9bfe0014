"""Serves tools over MCP, on the SDK's low-level server so that the schemas are exactly ours."""

import asyncio
import base64
import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from opposable import __version__
from opposable.core.errors import OpposableError, UsageError
from opposable.tools.tool import Call, Result, Tool

_HEARTBEAT_SECS = 5

Request = ServerRequestContext[Any]


def build_server(tools_for: Callable[[Request], Sequence[Tool]], **settings: Any) -> Server[Any]:
    """`tools_for` is asked at every request, since lists change and HTTP has many clients."""

    async def list_tools(request: Request, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(tool) for tool in tools_for(request)])

    async def call_tool(
        request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            result = await _run(request, params, tools_for)
        except OpposableError as error:
            result = Result(str(error), failed=True)
        content: list[types.ContentBlock] = [types.TextContent(text=result.text)]
        content += [
            types.ImageContent(data=base64.b64encode(picture.data).decode(), mime_type=picture.mime)
            for picture in result.pictures
        ]
        return types.CallToolResult(content=content, is_error=result.failed)

    return Server(
        "opposable",
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        **settings,
    )


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=True) if tool.read_only else None
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )


async def _run(
    request: Request,
    params: types.CallToolRequestParams,
    tools_for: Callable[[Request], Sequence[Tool]],
) -> Result:
    tools = {tool.name: tool for tool in tools_for(request)}
    if params.name not in tools:
        raise UsageError(f"There is no tool {params.name!r}.", f"Use {', '.join(tools)}.")
    count = itertools.count(1)

    async def progress(message: str) -> None:
        with suppress(Exception):  # a client that has gone is the call's own business
            await request.session.report_progress(next(count), message=message)

    async def beat() -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECS)
            await progress("still working")

    beating = asyncio.create_task(beat())
    try:
        return await tools[params.name].run(Call(params.arguments or {}, progress=progress))
    finally:
        beating.cancel()
