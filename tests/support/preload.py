"""What every run would do first, done once in the process that runs are forked from.

It finds the modules and models by itself. A stale name here stops the server, which fails every
test that starts a command.
"""

import gc
import mmap
import pkgutil
import sys
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module

import genai_prices
import typer.main
from pydantic import BaseModel

import roundtable_bot
from roundtable_bot import render
from roundtable_bot.cli.app import COMMANDS, app, load_command
from roundtable_bot.log import codec
from roundtable_bot.masking import assignments
from roundtable_bot.reviews import replies
from roundtable_bot.seats.reply_model import strict_schema

# Each is imported once a run has an argument or variable that starts so, or has imported it itself.
SLOW_LIBRARIES = {
    "anthropic": "ANTHROPIC_",
    "github": "GITHUB_",
    "gitlab": "GITLAB_",
    "mcp": ("serve", "mcp"),
}
# One flag for each, in memory that the forks share.
_imported_by_a_run = mmap.mmap(-1, len(SLOW_LIBRARIES))
_IMPORTED_ON_FIRST_USE = (
    "anyio._backends._asyncio",
    "dotenv",
    "encodings.utf_8_sig",
    "git",
    "httpcore2",
    "markdown_it",
    "pathspec",
    "platformdirs",
    "ruff",
    "truststore",
    "typer._click.decorators",
)


def load_libraries_for(args, env):
    words = (*args[1:], *(entry.decode(errors="replace") for entry in env))
    load_libraries(
        name
        for index, (name, sign) in enumerate(SLOW_LIBRARIES.items())
        if _imported_by_a_run[index] or any(word.startswith(sign) for word in words)
    )


def load_libraries(names):
    if missing := [name for name in names if name not in sys.modules]:
        with _kept_for_good():
            for name in missing:
                import_module(name)
            _load_product()


class _ImportWatcher:
    @staticmethod
    def find_spec(name, path, target=None):
        if name in SLOW_LIBRARIES:
            _imported_by_a_run[list(SLOW_LIBRARIES).index(name)] = 1


@contextmanager
def _kept_for_good():
    """A garbage collection in a fork would copy every page that holds an object."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def _load_product():
    blocked = [name for name in SLOW_LIBRARIES if name not in sys.modules]
    sys.modules.update(dict.fromkeys(blocked))
    for module in pkgutil.walk_packages(roundtable_bot.__path__, "roundtable_bot."):
        if not module.name.endswith("__main__"):
            # A module that is broken fails the tests that use it, and no others.
            with suppress(Exception):
                import_module(module.name)
    for name, (location, _) in COMMANDS.items():
        with suppress(Exception):
            _build_options(load_command(name, location))
    for name in blocked:
        del sys.modules[name]
    for model in _subclasses(BaseModel):
        if model.__module__.startswith("roundtable_bot."):
            model.model_rebuild(raise_errors=False)


def _subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _build_options(command):
    context = command.context_class(command, help_option_names=["-h", "--help"])
    for option in command.get_params(context):
        option.get_runtime_param()
    for subcommand in getattr(command, "commands", {}).values():
        _build_options(subcommand)


def _fill_caches():
    typer.main.get_command = cache(typer.main.get_command)
    _build_options(typer.main.get_command(app))
    genai_prices.calc_price(genai_prices.Usage(input_tokens=1), "gpt-4o", provider_id="openai")
    assignments._assignment()
    for reply in (replies.FindingsReply, replies.VotesReply, replies.MergeReply):
        strict_schema(reply)
    strict_schema(replies.FindingsReply, replies.VotesReply)
    for name in codec.MODULE_OF:
        codec._adapter(name)
    for template in render._environment().list_templates():
        with suppress(Exception):
            render._environment().get_template(template)


with _kept_for_good():
    for name in _IMPORTED_ON_FIRST_USE:
        import_module(name)
    _load_product()
    _fill_caches()
sys.meta_path.insert(0, _ImportWatcher)
