"""`roundtable mcp`. Only two actions import the slow MCP SDK."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.install import ServerLaunch
from roundtable_bot.seats.variables import load_environment

_SELFTEST_SECONDS = 60

app = typer.Typer()


@app.command(context_settings={"ignore_unknown_options": True})
def mcp(action: Annotated[str, typer.Argument(metavar="serve|config|selftest")]) -> None:
    """Run the MCP server on standard input and output, print its JSON entry, or test it."""
    if action == "serve":
        from roundtable_bot.hub.mcp_server import serve_stdio

        serve_stdio(Hub(Path.cwd(), load_environment(os.environ)))
    elif action == "config":
        print(ServerLaunch.of("roundtable").snippet())
    elif action in ("selftest", "--selftest"):
        tools = asyncio.run(_tools_served())
        if "roundtable" not in tools:
            raise RoundtableError("The server lacks the tool `roundtable`. Install it again.")
        print("ok: the server answered the handshake, and lists `roundtable` among its tools.")
    else:
        raise UsageError(f"There is no `mcp {action}`. Use serve, config or selftest.")


async def _tools_served() -> list[str]:
    from mcp import Client, StdioServerParameters
    from mcp.shared.exceptions import MCPError

    server = StdioServerParameters(
        command=sys.executable, args=[sys.argv[0], "mcp", "serve"], env=dict(os.environ)
    )
    try:
        async with asyncio.timeout(_SELFTEST_SECONDS), Client(server, mode="legacy") as client:
            listed = await client.list_tools()
    except* (MCPError, TimeoutError):
        raise RoundtableError(
            "The server did not answer the handshake. Run `roundtable mcp serve` to see why."
        ) from None
    return [tool.name for tool in listed.tools]
