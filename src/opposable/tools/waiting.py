"""Waits that end when their task is cancelled, or when the person stops everything."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from opposable.core.home import Home
from opposable.host.client import Ticket
from opposable.safety.stop import check_running, is_stopped

T = TypeVar("T")
_POLL_SECS = 0.05


async def on_host(call: Callable[[Ticket], T]) -> T:
    ticket = Ticket()
    try:
        return await asyncio.to_thread(call, ticket)
    except asyncio.CancelledError:
        ticket.cancel()
        raise


async def unless_stopped(home: Home, work: Awaitable[T]) -> T:
    task = asyncio.ensure_future(work)
    try:
        while not (task.done() or is_stopped(home)):
            await asyncio.wait([task], timeout=_POLL_SECS)
        if not task.done():
            check_running(home)
        return await task
    finally:
        if task.cancel():
            await asyncio.wait([task])
