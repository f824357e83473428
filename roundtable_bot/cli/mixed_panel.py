"""The config that `init` writes. With several vendors' keys, it offers a panel that mixes them."""

import sys
from collections.abc import Mapping
from itertools import cycle

import typer
import yaml

from roundtable_bot.errors import UsageError
from roundtable_bot.render import render
from roundtable_bot.seats.seating import default_panel, models_by_vendor


def starting_config(environ: Mapping[str, str], mixed: bool | None) -> str:
    """Without a flag, a person at a terminal is asked, and anyone else is told of the flag."""
    vendors = models_by_vendor(environ)
    if len(vendors) < 2:
        if mixed:
            raise UsageError(
                "--mixed needs the keys of two vendors. Set two of ANTHROPIC_API_KEY, "
                "OPENAI_API_KEY and GEMINI_API_KEY."
            )
        return render("config.yml", panel="")
    *others, last = vendors
    found = f"There are keys for {', '.join(others)} and {last}."
    if mixed is None and sys.stdin.isatty() and sys.stdout.isatty():
        mixed = typer.confirm(f"{found} Mix them on the panel? Each would be sent your code.")
    elif mixed is None:
        print(f"{found} For a panel that mixes them, run `roundtable-bot init --mixed --force`.")
    if not mixed:
        return render("config.yml", panel="")
    models = list(vendors.values())
    seats = [
        {"name": seat["name"], "model": reviewer, **seat}
        for seat, (reviewer, _) in zip(default_panel(), cycle(models))
    ]
    print("Wherever the panel runs, CI too, it needs each of these keys.")
    panel = {"seats": seats, "moderator": {"model": models[0][1]}}
    return render("config.yml", panel=yaml.safe_dump(panel, sort_keys=False, width=96).strip())
