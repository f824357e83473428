"""`auth`, `models`, `heads`, `config` and `doctor`: setting up the named heads."""

import asyncio
import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from getpass import getpass
from pathlib import Path
from typing import Annotated

import typer
from dotenv.parser import parse_stream

from roundtable_bot.cli.output import say, table
from roundtable_bot.config.providers import HEADS, Provider
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.errors import UsageError
from roundtable_bot.masking import Masker
from roundtable_bot.masking.masker import MASK
from roundtable_bot.render import one_line, plain
from roundtable_bot.seats.catalog import probe, why_unavailable
from roundtable_bot.seats.variables import (
    config_env_path,
    load_environment,
    read_variables,
    variable_files,
)

_BY_VENDOR = {"xai": "grok", "zai": "glm", "z.ai": "glm", "anthropic": "claude", "google": "gemini"}
# What needs no quotes, whoever reads the file. It leaves out no key or model of any head.
_VALUE = re.compile(r"[\w.,:/@+=%\[\]-]+", re.ASCII)
_SECRET = re.compile(r"((?:KEY|TOKEN|SECRET|PASSWORD)\w{0,40}[ \t]*[=:]).+", re.IGNORECASE)


class NotStored(UsageError):
    exit_code = 1


def auth(
    provider: Annotated[str | None, typer.Argument(help="A head or its vendor.")] = None,
) -> None:
    """Show which keys are set, or store one from a prompt or a piped line."""
    if provider is None:
        print(table([("HEAD", "AUTH SOURCE"), *((n, _source(h)) for n, h in HEADS.items())], 2))
        print("\nTo store a key, run `roundtable auth HEAD`.")
        return
    name = _BY_VENDOR.get(provider.lower(), provider.lower())
    if name not in HEADS:
        # The word is not repeated: it may be a key that was typed in the wrong place.
        raise NotStored(f"That is an unknown provider. Name one of {', '.join(HEADS)}.")
    if not HEADS[name].key_variables:
        print(f"{name} uses its CLI's own login, so nothing is stored. Run `{name} login`.")
        return
    variable = HEADS[name].key_variables[0]
    if not (key := _prompt(variable, hidden=True)):
        raise NotStored("The key was empty, so nothing was stored. Paste it, or pipe it in.")
    _store({variable: key})


def models() -> None:
    """Choose the model of each head that has a key. Blank keeps it, and - resets it."""
    environ = load_environment(os.environ)
    by_key = {name: head for name, head in HEADS.items() if head.key_variables}
    keyed = {n: head for n, head in by_key.items() if any(map(environ.get, head.key_variables))}
    print("Blank keeps a model, and - resets it.")
    answers = {
        head.model_variable: _prompt(f"{name} [{head.model_in(environ)}]")
        for name, head in (keyed or by_key).items()
    }
    _store({name: None if said == "-" else said for name, said in answers.items() if said})


def heads() -> None:
    """Choose the heads that are asked by default. Blank keeps them, and - clears them."""
    now = load_environment(os.environ).get("ROUNDTABLE_HEADS") or "all"
    print(f"The heads are {', '.join(HEADS)}. Blank keeps the choice, and - clears it.")
    names = _prompt(f"ROUNDTABLE_HEADS [{now}]").lower().replace(",", " ").split()
    if names != ["-"] and (unknown := [name for name in names if name not in HEADS]):
        raise NotStored(f"There is no head `{unknown[0]}`. Name some of {', '.join(HEADS)}.")
    _store({"ROUNDTABLE_HEADS": None if names == ["-"] else ",".join(names)} if names else {})


def config(action: Annotated[str | None, typer.Argument(metavar="[edit]")] = None) -> None:
    """Print config.env with its secrets masked, or open it in $EDITOR."""
    path = config_env_path(os.environ)
    if action is None:
        say(f"# {path}{'' if path.exists() else ' is not there yet'}")
        text = _SECRET.sub(rf"\1{MASK}", _text(path))
        print(plain(Masker(read_variables(path)).mask(text)).rstrip("\n"))
        return
    if action != "edit":
        raise UsageError(f"There is no `config {action}`. Use `config` or `config edit`.")
    if not path.exists():
        _update_file(path, {})
    editor = os.environ.get("EDITOR", "").strip() or "vi"
    try:
        raise typer.Exit(subprocess.run([*shlex.split(editor), path]).returncode)
    except (OSError, ValueError):
        raise UsageError(f"Cannot start `{editor}`. Set EDITOR to your editor.") from None


def doctor() -> None:
    """Say which heads are set up, and whether their servers take their keys."""
    environ = load_environment(os.environ)

    async def row(name: str) -> tuple[str, ...]:
        seat = SeatConfig(model=name)
        if problem := why_unavailable(seat, environ):
            return name, _source(HEADS[name]), "no", f"- ({problem})"
        return name, _source(HEADS[name]), "yes", await probe(seat, environ) or "ok"

    async def rows() -> list[tuple[str, ...]]:
        return await asyncio.gather(*map(row, HEADS))

    print(table([("HEAD", "AUTH SOURCE", "CONFIGURED", "REACHABILITY"), *asyncio.run(rows())], 4))


def _source(head: Provider) -> str:
    places = [("environment", dict(os.environ))]
    places += [(path.name, read_variables(path)) for path in variable_files(os.environ)]
    for variable in head.key_variables:
        for place, values in places:
            if values.get(variable, "").strip():
                return f"{variable} ({place})"
    return f"{head.key_variables[0]} (not set)" if head.key_variables else "CLI login"


def _prompt(label: str, *, hidden: bool = False) -> str:
    if hidden and sys.stdin.isatty():
        return getpass(f"{label}: ").strip()
    print(f"{one_line(label)}: ", end="" if sys.stdin.isatty() else "\n", flush=True)
    return sys.stdin.buffer.readline().decode("utf-8-sig", errors="replace").strip()


def _store(changes: dict[str, str | None]) -> None:
    for name, value in changes.items():
        if value and not _VALUE.fullmatch(value):
            raise NotStored(f"{name} cannot hold a space, a quote or the like. Enter it again.")
    if not changes:
        print("Nothing was changed.")
        return
    _update_file(path := config_env_path(os.environ), changes)
    say(f"Saved {', '.join(changes)} in {path}.")
    for name in filter(os.environ.get, changes):
        print(f"{name} is also set in the environment, which wins over the file.")


def _update_file(path: Path, changes: Mapping[str, str | None]) -> None:
    """None removes a variable. Other lines stay, and only the owner can read the result."""
    lines = parse_stream(io.StringIO(_text(path)))
    kept = "".join(
        line.original.string for line in lines if (line.key or "").upper() not in changes
    )
    if kept and not kept.endswith("\n"):
        kept += "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o700)
    target = path.resolve()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=target.parent, delete=False) as new:
        new.write(kept + "".join(f"{name}={value}\n" for name, value in changes.items() if value))
    os.replace(new.name, target)


def _text(path: Path) -> str:
    read_variables(path)  # It refuses a file that cannot be read, and says why.
    return path.read_text(encoding="utf-8-sig") if path.exists() else ""
