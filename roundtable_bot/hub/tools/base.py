"""What all tools share: parameter types, the form of a reply, and the form of an error."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

from anyio import to_thread
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BeforeValidator, Field
from pydantic_core import PydanticUseDefault

from roundtable_bot.errors import RoundtableError
from roundtable_bot.hub.context import file_error_text
from roundtable_bot.log.codec import json_text

LONGEST_WAIT = 600


def _blank_is_default(value: object) -> object:
    if value is None or (isinstance(value, str) and not value.strip()):
        raise PydanticUseDefault
    return value


# Models often send null or a blank for a parameter that they mean to leave out.
Omittable = BeforeValidator(_blank_is_default)

TopicName = Annotated[str, Field(description="The topic's name.")]
AgentName = Annotated[str, Field(description="The name that the agent registered with.")]
WaitSeconds = Annotated[
    float,
    Field(
        description=f"Wait up to this many seconds (at most {LONGEST_WAIT}) for something to "
        "happen, and return as soon as it does. 50 suits most clients. 0 returns at once.",
        allow_inf_nan=False,
    ),
    Omittable,
]


@contextmanager
def tool_errors() -> Iterator[None]:
    """The one place where an error becomes a tool's failure."""
    try:
        yield
    except RoundtableError as error:
        raise ToolError(str(error)) from None
    except OSError as error:
        raise ToolError(file_error_text(error)) from None


def add_tools(server: MCPServer, *functions: Callable[..., Any], read_only: bool = False) -> None:
    """Offer each function under its own name. Text is sent as it is, anything else as JSON."""
    hints = ToolAnnotations(read_only_hint=read_only)
    for function in functions:
        description = " ".join((function.__doc__ or "").split())
        server.add_tool(
            _as_tool(function),
            description=description,
            annotations=hints,
            structured_output=False,
        )


def _as_tool(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    async def answer(**arguments: Any) -> str:
        with tool_errors():
            if inspect.iscoroutinefunction(function):
                reply = await function(**arguments)
            else:
                reply = await to_thread.run_sync(lambda: function(**arguments))
        return reply if isinstance(reply, str) else json_text(reply)

    return answer
