"""A typer app that imports a command's module only when that command is chosen.

This is the seam that keeps start-up quick, so command modules import what they need at the top.
"""

from collections.abc import Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

# By name: where the function or the nested app is, as `module:name`, and its line in `--help`.
Commands = Mapping[str, tuple[str, str]]


def new_app(default_map: Mapping[str, Any] | None = None, **settings: Any) -> typer.Typer:
    return typer.Typer(
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "default_map": default_map},
        **settings,
    )


@cache
def load_command(name: str, location: str) -> Any:
    app, target = typer.Typer(rich_markup_mode=None), resolve_name(f"roundtable_bot.{location}")
    if isinstance(target, typer.Typer):
        # One with no name adds its commands, which may have settings of their own.
        app.add_typer(target)
    else:
        app.command(name)(target)
    return typer.main.get_group(app).commands[name]


def lazy_group(commands: Commands) -> type[TyperGroup]:
    class LazyGroup(TyperGroup):
        def __init__(self, **settings: Any) -> None:
            super().__init__(**settings)
            for name, (_, summary) in commands.items():
                self.add_command(TyperCommand(name, short_help=summary))

        def resolve_command(self, ctx: Any, args: list[str]) -> Any:
            if args[0] in commands:
                return args[0], load_command(args[0], commands[args[0]][0]), args[1:]
            return super().resolve_command(ctx, args)

    return LazyGroup
