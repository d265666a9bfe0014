"""Gives each MCP client its own connection to the host, and so its own view of each screen."""

from collections import OrderedDict
from collections.abc import Callable

from opposable.host.client import Client
from opposable.server.serving import Request
from opposable.tools.screen import screen_tools
from opposable.tools.tool import Tool

MOST_CLIENTS = 64


class Sessions:
    def __init__(self, connect: Callable[[], Client]) -> None:
        self._connect = connect
        self._clients: OrderedDict[str, tuple[Client, list[Tool]]] = OrderedDict()

    def tools(self, request: Request) -> list[Tool]:
        key = _who(request)
        if key not in self._clients:
            client = self._connect()
            self._clients[key] = (client, screen_tools(client))
            if len(self._clients) > MOST_CLIENTS:
                self._clients.popitem(last=False)[1][0].close()
        self._clients.move_to_end(key)
        return self._clients[key][1]

    def close(self) -> None:
        for client, _ in self._clients.values():
            client.close()


def _who(request: Request) -> str:
    """Stdio has one client. Since 2026-07-28 HTTP has no sessions, only the client's name."""
    http = request.request
    if http is None:
        return ""
    session = http.headers.get("mcp-session-id") or http.query_params.get("session_id")
    return str(session or dict(request.meta or {}).get("io.modelcontextprotocol/clientInfo"))
