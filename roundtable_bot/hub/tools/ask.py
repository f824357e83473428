"""The MCP tool `roundtable`: puts a question to several models, as `ask` does."""

import threading
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, CallToolResult, TextContent
from pydantic import BaseModel, Field, StringConstraints, ValidationError

from roundtable_bot.config.load import read_config
from roundtable_bot.config.model import Config
from roundtable_bot.errors import RoundtableError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.tools.base import Omittable
from roundtable_bot.hub.tools.waiting import when_done
from roundtable_bot.render import plain, render
from roundtable_bot.seats.base import SeatContext
from roundtable_bot.seats.variables import load_environment
from roundtable_bot.talks import council
from roundtable_bot.talks.talk import new_topic, run_talk

TOOL = "roundtable"

Question = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=1_000_000),
    Field(description="The question, with all the context that it needs."),
]
Heads = Annotated[
    str,
    Field(description="Some of grok,codex,openai,glm,minimax,claude,gemini. Blank: the usual."),
    Omittable,
]
Rounds = Annotated[
    int, Field(ge=1, le=100, description="Above 1, the heads deliberate."), Omittable
]
Research = Annotated[bool, Field(description="Let the heads search the web."), Omittable]


class _Arguments(BaseModel):
    question: Question
    rounds: Rounds = 1


def register(server: MCPServer, hub: Hub) -> None:
    @server.tool(TOOL, description=render("talk/tool.txt").strip(), structured_output=False)
    async def roundtable(
        context: Context,
        question: Question,
        heads: Heads = "",
        rounds: Rounds = 1,
        research: Research = False,
    ) -> CallToolResult:
        abandoned = threading.Event()
        work = partial(_ask, hub, question, heads, rounds, research, abandoned)
        try:
            text, failed = await when_done(hub, context, work)
        except (RoundtableError, OSError) as error:
            text, failed = plain(str(error)), True
        finally:
            abandoned.set()
        return CallToolResult(content=[TextContent(type="text", text=text)], is_error=failed)

    async def refuse_bad_calls(
        ctx: ServerRequestContext[Any], call_next: CallNext
    ) -> HandlerResult:
        """The SDK would answer these with a tool's error. Clients expect the protocol's."""
        params = ctx.params or {}
        if ctx.method == "tools/call" and params.get("name") == TOOL:
            try:
                _Arguments.model_validate(params.get("arguments") or {})
            except ValidationError as error:
                problems = (f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in error.errors())
                raise MCPError(INVALID_PARAMS, "; ".join(problems)) from None
        elif ctx.method == "tools/call":
            known = [tool.name for tool in await server.list_tools()]
            if params.get("name") not in known:
                raise MCPError(INVALID_PARAMS, f"Unknown tool: {str(params.get('name'))[:100]}")
        return await call_next(ctx)

    server.middleware.append(refuse_bad_calls)


def _ask(
    hub: Hub, question: str, heads: str, rounds: int, research: bool, abandoned: threading.Event
) -> tuple[str, bool]:
    """The transcript, and whether nobody answered."""
    environ = load_environment(hub.environ)
    config = read_config(hub.config) if hub.config else Config()
    warnings: list[str] = []
    setup = council.council(
        question, environ, config, warn=warnings.append, heads=heads.strip() or None, rounds=rounds
    )
    setup = replace(setup, research=research, notes=(*warnings, *setup.notes))
    # Once the caller has gone, no further call is paid for.
    run = replace(
        council.run_for(config),
        progress=hub.runs.progress(),
        share=lambda _: not abandoned.is_set(),
    )
    seat_context = SeatContext(environ, lambda: hub.folder)
    report = run_talk(hub.tables.store, new_topic(setup.form), setup, run, seat_context)
    return council.as_markdown(report), not report.answers
