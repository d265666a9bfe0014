"""The one list of tools, for the agent, the MCP server and `opposable tools`."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from opposable.core.context import Context
from opposable.core.errors import UsageError
from opposable.core.masking import Masker
from opposable.host.client import Client
from opposable.tools.recording import recorded
from opposable.tools.screen import screen_tools
from opposable.tools.tool import Tool

if TYPE_CHECKING:
    from opposable.tools.gateway.gateway import Gateway

GROUPS = ("screen", "files", "shell", "gateway", "droid")
PATIENCE_SECS = 15  # a server that is slower to start holds nobody up, and joins when it has
# With an underscore, so that an outside tool's name could come out the same.
_RESERVED = ("read_file", "write_file", "edit_file", "search_files", "give_up")
_MOST_NAMED = 30


async def _unheard() -> None:
    pass


class Registry:
    """Holds those of `groups` that the config leaves on, and imports only them.

    `report` hears of servers that start or fail, and `changed` of every change to the list.
    """

    def __init__(
        self,
        context: Context,
        groups: Collection[str] = GROUPS,
        report: Callable[[str], None] = lambda line: None,
        changed: Callable[[], Awaitable[None]] = _unheard,
    ) -> None:
        if unknown := set(context.config.tools) - set(GROUPS):
            raise UsageError(
                f'"tools" in the config names {min(unknown)!r}, which is no group.',
                f"The groups are {', '.join(GROUPS)}.",
            )
        self.masker = Masker.of(context)
        self._context, self._report, self._changed = context, report, changed
        self._groups = [group for group in groups if context.config.tools.get(group, True)]
        self._own = [tool for group in self._groups for tool in self._load(group)]
        self._gateway: Gateway | None = None
        self._patience = 0.0
        self._lists: dict[Client, list[Tool]] = {}

    def start(self) -> None:
        """Starts the outside servers, without waiting for them."""
        if "gateway" in self._groups and self._context.config.mcp_servers:
            from opposable.tools.gateway.gateway import Gateway

            self._gateway = Gateway(
                self._context, self.masker, _RESERVED, self._report, self._on_change
            )
            self._patience = asyncio.get_running_loop().time() + PATIENCE_SECS

    async def settle(self, patient: bool = False) -> None:
        """Until every server has started or failed; unless `patient`, not for the slow ones."""
        if self._gateway and (self._patience or patient):
            with suppress(TimeoutError):
                async with asyncio.timeout_at(None if patient else self._patience):
                    await self._gateway.settle()
            self._patience = 0
            if late := self._gateway.starting():
                self._report(f"Still starting: {', '.join(late)}")

    async def close(self) -> None:
        if self._gateway:
            await self._gateway.close()

    def tools(self, client: Client) -> list[Tool]:
        """As `client` calls them: on its devices, into its run. The same list until it changes."""
        if client not in self._lists:
            others = [*self._own, *(self._gateway.tools() if self._gateway else ())]
            self._lists[client] = [
                *(screen_tools(client) if "screen" in self._groups else ()),
                *(recorded(tool, client, self.masker) for tool in others),
            ]
        return self._lists[client]

    def forget(self, client: Client) -> None:
        self._lists.pop(client, None)

    async def _on_change(self) -> None:
        self._lists.clear()
        await self._changed()

    def _load(self, group: str) -> list[Tool]:
        if group == "files":
            from opposable.tools.files.tools import file_tools

            return file_tools(self._context, self.masker)
        if group == "shell":
            from opposable.tools.shell import shell_tool

            return [shell_tool(self._context, self.masker)]
        if group == "droid":
            from opposable.tools.droid.tool import droid_tools

            return droid_tools(self._context)
        return []


def find_tool(tools: Sequence[Tool], name: str) -> Tool:
    for tool in tools:
        if tool.name == name:
            return tool
    names = [tool.name for tool in tools]
    if len(names) > _MOST_NAMED:
        from difflib import get_close_matches

        names = get_close_matches(name[:100], names, n=5, cutoff=0)
    raise UsageError(f"There is no tool {name[:100]!r}.", f"Use {', '.join(names)}.")
