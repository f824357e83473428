"""Tool calls that wait: long polls on a table, and work that runs in the thread pool."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from anyio import to_thread
from mcp.server.mcpserver import Context

from roundtable_bot.core.table.state import Table
from roundtable_bot.errors import RoundtableError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.tools.base import LONGEST_WAIT

# A waiting agent still shows as present.
HEARTBEAT_SECONDS = 10
PROGRESS_SECONDS = 10

Reply = TypeVar("Reply")


async def when_ready(
    hub: Hub, name: str, seconds: float, poll: Callable[[Table], tuple[Reply, bool]]
) -> Reply:
    """`poll` gives the reply, and whether it is worth sending before the time is up."""

    def read() -> tuple[Reply, bool]:
        with hub.tables.lock:
            return poll(hub.tables.get(name))

    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    deadline = loop.time() + min(seconds, LONGEST_WAIT)

    def wake() -> None:
        # The server may have stopped this instant.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(changed.set)

    unwatch = hub.tables.watch(name, wake)
    try:
        while True:
            changed.clear()
            reply, ready = await to_thread.run_sync(read)
            left = deadline - loop.time()
            if ready or left <= 0 or hub.runs.stopping.is_set():
                return reply
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(left, HEARTBEAT_SECONDS))
    finally:
        unwatch()


async def when_done(hub: Hub, context: Context, work: Callable[[], Reply]) -> Reply:
    """For work that takes minutes. It ends with the hub if its run has `hub.runs.progress()`."""

    def run() -> Reply:
        try:
            return work()
        except KeyboardInterrupt:
            raise RoundtableError("The hub stopped. Call again once it is back.") from None

    running, waited = asyncio.wrap_future(hub.runs.submit(run)), 0
    try:
        while not (await asyncio.wait([running], timeout=PROGRESS_SECONDS))[0]:
            waited += PROGRESS_SECONDS
            await context.report_progress(waited, message="The panel is at work.")
        return running.result()
    finally:
        # Work that has begun goes on. This only says that nobody waits for its result.
        running.cancel()
