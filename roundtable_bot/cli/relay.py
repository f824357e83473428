"""`turns`, `tool` and `answer`: what waits for a relay seat, its tools, and its reply."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.options import PlainFormat
from roundtable_bot.cli.output import print_json
from roundtable_bot.errors import UsageError
from roundtable_bot.log.store import Store
from roundtable_bot.render import plain, render
from roundtable_bot.reviews.relay import answer_turn, run_tool, waiting_turn, waiting_turns
from roundtable_bot.seats.relay import PosedTurn

LONGEST_REPLY_BYTES = 10_000_000

StateFolder = Annotated[
    Path | None,
    typer.Option(
        "--state",
        metavar="DIR",
        file_okay=False,
        help="The folder of `eval --state`. By default, this repository's reviews.",
    ),
]


def turns(
    turn: Annotated[
        str | None, typer.Argument(metavar="[TURN]", help="Show this turn whole.")
    ] = None,
    seat: Annotated[
        str | None, typer.Option("--seat", metavar="NAME", help="List only this seat's turns.")
    ] = None,
    state: StateFolder = None,
    format: PlainFormat = "text",
) -> None:
    """List the turns that wait for a relay seat, or show one with its prompt."""
    store, option = _store(state), _state_option(state)
    if turn is not None:
        found = waiting_turn(store, turn)
        prompt = Path(found.prompt_file).read_bytes().decode()
        if format == "json":
            whole = {**_row(found), "schema": found.schema, "tools": found.tools, "prompt": prompt}
            print_json(whole)
        else:
            print(plain(render("relay/turn.txt", turn=found, prompt=prompt, option=option)), end="")
        return
    waiting = waiting_turns(store)
    listed = [each for each in waiting if seat is None or each.seat.lower() == seat.lower()]
    if format == "json":
        print_json(list(map(_row, listed)))
    else:
        others = list(dict.fromkeys(each.seat for each in waiting))
        print(render("relay/turns.txt", turns=listed, others=others, option=option), end="")


def answer(
    turn: Annotated[str, typer.Argument(metavar="TURN", help="Its id, from `turns`.")],
    state: StateFolder = None,
) -> None:
    """Take a relay seat's reply on standard input. The review's next run counts it.

    Exits 0 if the reply was stored, and 2 if it is invalid or the turn no longer waits.
    """
    store = _store(state)
    found = waiting_turn(store, turn)
    answer_turn(store, found, _standard_input(found))
    print(f"Stored the reply to {found.id}. The review's next run counts it.")


def tool(
    turn: Annotated[str, typer.Argument(metavar="TURN", help="Its id, from `turns`.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="A tool that the turn names.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="The tool's arguments.")
    ] = None,
    state: StateFolder = None,
) -> None:
    """Call one of a seat's tools for a turn that waits, such as `read_diff path=app.py`."""
    if wrong := [word for word in arguments or () if "=" not in word]:
        raise UsageError(f"Write {wrong[0][:60]!r} as KEY=VALUE, such as `path=app.py`.")
    given = dict(word.split("=", 1) for word in arguments or ())
    print(plain(run_tool(waiting_turn(_store(state), turn), name, given)))


def _standard_input(turn: PosedTurn) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError(f"Give the reply on standard input: `answer {turn.id} < reply.json`.")
    data = sys.stdin.buffer.read(LONGEST_REPLY_BYTES + 1)
    if len(data) > LONGEST_REPLY_BYTES:
        raise UsageError(f"The reply is over {LONGEST_REPLY_BYTES:,} bytes. Shorten it.")
    return data.decode(json.detect_encoding(data), "replace")


def _store(state: Path | None) -> Store:
    if state is None:
        return Store(Repository.discover(Path.cwd()))
    if not (state / "eval.git").is_dir():
        raise UsageError(f"{state} holds no evaluation. Give the folder that `eval --state` got.")
    return Store(Repository.create_bare(state / "eval.git"))


def _state_option(state: Path | None) -> str:
    return f" --state {shlex.quote(str(state.resolve()))}" if state else ""


def _row(turn: PosedTurn) -> dict[str, object]:
    keys = ("id", "topic", "seat", "task", "prompt_file", "tree")
    return {key: getattr(turn, key) for key in keys}
