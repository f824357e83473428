"""Builds the MCP server from the tools and skills, and serves it on standard input and output."""

import os
import signal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.prompts.base import Prompt, PromptArgument

from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.scheduler import background_scheduler
from roundtable_bot.hub.skills import Skill, skills
from roundtable_bot.hub.tools import ask, breakpoints, messages, panel, pilot, topics
from roundtable_bot.render import render
from roundtable_bot.version import __version__


def build_server(hub: Hub) -> MCPServer:
    server: MCPServer = MCPServer(
        "roundtable",
        instructions=render("hub/instructions.txt").strip(),
        version=__version__,
        log_level="WARNING",
    )
    for tools in (topics, messages, pilot, breakpoints, panel, ask):
        tools.register(server, hub)
    for skill in skills():
        server.add_prompt(_prompt(skill))
    return server


def serve_stdio(hub: Hub) -> None:
    def stop(number: int, frame: object) -> None:
        hub.runs.stop()
        # A thread that reads standard input would keep the process from ending.
        os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, stop)
    with background_scheduler(hub):
        build_server(hub).run()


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
