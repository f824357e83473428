"""`serve`, `approve` and `install`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.cli.options import ConfigFile
from roundtable_bot.config.load import read_config
from roundtable_bot.core.table.inputs import one_of, quoted
from roundtable_bot.core.table.members import NotFound
from roundtable_bot.core.table.state import BREAKPOINT_STATUSES
from roundtable_bot.core.table.topics import ReleasePause, RemoveBreakpoint
from roundtable_bot.errors import UsageError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.install import GENERIC, ServerLaunch, clients, set_up
from roundtable_bot.hub.tables import Tables
from roundtable_bot.log.local import local_store
from roundtable_bot.render import one_line
from roundtable_bot.seats.variables import load_environment


def serve(
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs ROUNDTABLE_HUB_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 4545,
    stdio: Annotated[
        bool, typer.Option("--stdio", help="Speak MCP on standard input and output, with no page.")
    ] = False,
    trust_agents: Annotated[
        bool, typer.Option("--trust-agents", help="Let any caller release or remove a breakpoint.")
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        typer.Option("--allow-host", metavar="NAME", help="Another DNS name that the hub has."),
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Run the hub, where coding agents plan and review together over MCP."""
    # The MCP SDK takes a second to import, and the other commands here do not need it.
    from roundtable_bot.hub.http_server import serve_http
    from roundtable_bot.hub.mcp_server import serve_stdio

    def announce(address: str, sign_in: Sequence[str]) -> None:
        lines = [f"Page: {address}/", f"MCP:  {address}/mcp", *sign_in, "Ctrl-C stops it."]
        print(*lines, sep="\n", file=sys.stderr, flush=True)

    if config:
        read_config(config)
    hub = Hub(Path.cwd(), load_environment(os.environ), trust_agents, config)
    if stdio:
        serve_stdio(hub)
    else:
        serve_http(hub, announce, host, port, allow_host or ())


def approve(
    topic: Annotated[str, typer.Argument(help="The topic's name at the hub.")],
    remove: Annotated[
        str | None,
        typer.Option("--remove", metavar="STATUS", help="Remove this breakpoint instead."),
    ] = None,
) -> None:
    """Release a topic that is paused at a breakpoint."""
    tables = Tables(local_store(Path.cwd()))
    try:
        tables.get(topic)
    except NotFound:
        paused = ", ".join(quoted(table.name) for table in tables.all() if table.pause) or "none"
        raise UsageError(
            f"Topic {quoted(topic)} not found. Run this in the repository that the hub serves. "
            f"Topics at a breakpoint here: {paused}."
        ) from None
    by = f"{tables.store.repository.user_name() or 'a person'}, on the command line"
    if remove is None:
        table, done = tables.submit(topic, ReleasePause(by)), "Released"
    else:
        guard = one_of("breakpoint", remove, BREAKPOINT_STATUSES)
        table, done = tables.submit(topic, RemoveBreakpoint(guard, by)), f"Removed {guard}"
    print(one_line(f"{done}. {table.name} is {table.status}, in phase {table.phase}."))


def install(
    context: typer.Context,
    harness: Annotated[
        list[str] | None,
        typer.Option(
            "--harness",
            metavar="NAMES",
            help="claude, codex, cursor or generic, with commas. By default, those found here.",
        ),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every client, found or not.")] = False,
    print_only: Annotated[
        bool, typer.Option("--print", "--print-only", help="Show what to add; write nothing.")
    ] = False,
    use_claude_cli: Annotated[
        bool, typer.Option("--use-claude-cli", help="Add it with `claude mcp add`.")
    ] = False,
    url: Annotated[
        str | None,
        typer.Option("--url", help="Connect to a running hub, as at http://127.0.0.1:4545/mcp."),
    ] = None,
) -> None:
    """Add the MCP server and its skills to Claude Code, Codex and Cursor.

    It changes only the server `roundtable`, and keeps the old file as `.bak`. Codex passes a
    server only the variables in its `env_vars`, so add any that your seats need beyond the
    providers' keys.
    """
    if url is not None and not url.startswith(("http://", "https://")):
        raise UsageError("Give --url as `serve` prints it, such as http://127.0.0.1:4545/mcp.")
    names = ",".join(harness or ()).lower().replace(",", " ").split()
    launch = ServerLaunch.of(str(context.find_root().info_name), url)
    known = clients(os.environ)
    if unknown := [name for name in names if name not in (*known, GENERIC)]:
        raise UsageError(
            f"There is no harness {unknown[0]!r}. Use {', '.join(known)} or {GENERIC}."
        )
    names += known if every else ()
    chosen = [c for c in known.values() if (c.name in names if names else c.is_installed())]
    if not (chosen or names):
        print("Found none of Claude Code, Codex and Cursor. --harness NAME sets one up anyway.")
    if print_only:
        for client in chosen:
            print(client.instructions(launch))
    elif chosen:
        set_up(chosen, launch, use_claude_cli)
    if GENERIC in names or not chosen:
        print(f"For any other MCP client:\n{launch.snippet()}")
