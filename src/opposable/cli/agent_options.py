"""What the commands that hold tools share."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

import click

from opposable.cli import options
from opposable.core.errors import Stopped

if TYPE_CHECKING:
    from opposable.host.client import Client

T = TypeVar("T")

trust_option = click.option(
    "--trust", is_flag=True, help="Act without asking. The deny list still holds."
)


def connector() -> Callable[[], "Client"]:
    """Makes the agent's clients, each from the config as it then is. Writes the first config."""
    from opposable.agent.settings import write_first_config

    if not options.given("config") and (path := write_first_config()):
        click.echo(f"Wrote {path}. Put your model's settings there.", err=True)
    return lambda: options.client("agent")


def run_tidily(work: Coroutine[Any, Any, T]) -> T:
    """Being told to end cancels the work as Ctrl-C does, so its children end with it."""

    async def main() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
        return await work

    try:
        return asyncio.run(main())
    except (asyncio.CancelledError, KeyboardInterrupt):
        raise Stopped("Interrupted.") from None
