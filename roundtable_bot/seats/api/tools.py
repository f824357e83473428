"""Answers one round of a model's tool calls."""

from collections.abc import Sequence

from roundtable_bot.errors import RoundtableError, TurnError, UsageError
from roundtable_bot.seats.api.conversation import ToolCall, ToolResult
from roundtable_bot.seats.tools import Tools
from roundtable_bot.seats.untrusted import json_or_text

MAX_CALLS_PER_ROUND = 12
_LONGEST_ERROR = 2_000


def run_tools(tools: Tools | None, calls: Sequence[ToolCall]) -> list[ToolResult]:
    """A wrong call is the model's to correct, so it gets a message and the turn goes on."""
    results = []
    for index, call in enumerate(calls):
        try:
            if index >= MAX_CALLS_PER_ROUND:
                raise UsageError(f"Not run: at most {MAX_CALLS_PER_ROUND} calls at a time.")
            text, failed = _run(tools, call), False
        except UsageError as error:
            text, failed = str(error)[:_LONGEST_ERROR], True
        except RoundtableError as error:
            raise TurnError(str(error)) from error
        results.append(ToolResult(call.id, text.encode(errors="replace").decode(), failed))
    return results


def _run(tools: Tools | None, call: ToolCall) -> str:
    if tools is None:
        raise UsageError("There are no tools for this request. Answer from what you have.")
    given = call.arguments or {}
    arguments = json_or_text(given) if isinstance(given, str) else given
    if not isinstance(arguments, dict):
        raise UsageError("The arguments must be one JSON object.")
    return tools.run(call.name, arguments)
