"""The MCP server."""

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.prompts.base import Prompt, PromptArgument

from roundtable_bot.hub import council
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.skills import Skill, skills
from roundtable_bot.hub.tools import breakpoints, messages, panel, pilot, topics
from roundtable_bot.render import render
from roundtable_bot.version import __version__


def build_server(hub: Hub) -> MCPServer:
    server: MCPServer = MCPServer(
        "roundtable",
        instructions=render("hub/instructions.txt").strip(),
        version=__version__,
        log_level="WARNING",
    )
    for tools in (topics, messages, pilot, breakpoints, panel, council):
        tools.register(server, hub)
    for skill in skills():
        server.add_prompt(_prompt(skill))
    return server


def _prompt(skill: Skill) -> Prompt:
    arguments = [
        PromptArgument(name=name, description=None, required=needed)
        for name, needed in skill.arguments.items()
    ]
    return Prompt(
        name=skill.name,
        title=None,
        description=skill.description,
        arguments=arguments,
        fn=skill.prompt,
        context_kwarg=None,
    )
