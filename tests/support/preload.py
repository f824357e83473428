"""What every run would do first, done once in the process that runs are forked from."""

import gc
import pkgutil
from contextlib import suppress
from functools import cache
from importlib import import_module

import genai_prices
import typer.main

import roundtable_bot
from roundtable_bot import render
from roundtable_bot.cli.app import COMMANDS, app
from roundtable_bot.cli.lazy import load_command
from roundtable_bot.config.model import Config
from roundtable_bot.log import codec

gc.disable()
for module in pkgutil.walk_packages(roundtable_bot.__path__, "roundtable_bot."):
    if not module.name.endswith("__main__"):
        # A module that is broken fails the tests that use it, and no others.
        with suppress(Exception):
            import_module(module.name)
for name in ("anyio._backends._asyncio", "git", "markdown_it", "pathspec", "dotenv"):
    import_module(name)
Config()
genai_prices.calc_price(genai_prices.Usage(input_tokens=1), "gpt-4o", provider_id="openai")
typer.main.get_command = cache(typer.main.get_command)
typer.main.get_command(app)
for name, (location, _) in COMMANDS.items():
    with suppress(Exception):
        load_command(name, location)
for name in codec.event_types():
    codec._adapter(name)
for template in render._environment().list_templates():
    with suppress(Exception):
        render._environment().get_template(template)
gc.freeze()
gc.enable()
