"""Sends one request to one seat, the way the runner does."""

import asyncio
import json
import os
import sys
import time
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import BudgetStop, TurnError
from roundtable_bot.seats.ask import ask
from roundtable_bot.seats.base import Request, SeatContext
from roundtable_bot.seats.catalog import open_seat

CLEAN = {"findings": []}
FOUND = {"findings": ["The TTL is zero."]}
# Starts one grandchild in its own group and one in a session of its own; both hold its pipes.
BREEDS = """
import subprocess, time
young = [subprocess.Popen(["sleep", "60"], start_new_session=own) for own in (False, True)]
open("pids.new", "w").write(json.dumps([os.getpid(), *(child.pid for child in young)]))
os.rename("pids.new", "pids")
"""


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _findings(reply):
    if not isinstance(reply.get("findings"), list):
        raise ValueError("`findings` must be a list")
    return reply


def review(**changes):
    schema = closed(findings={"type": "array", "items": {"type": "string"}})
    usual = {"task": "review", "round": 1, "schema": schema, "parse": _findings}
    texts = {"rules": "The rules.", "material": "The diff.", "instruction": "Your focus."}
    return Request(**{**usual, **texts, **changes})


def speak(**changes):
    usual = {"task": "speak", "schema": closed(text={"type": "string"})}
    return review(**{**usual, "parse": lambda reply: reply["text"], **changes})


def tree_of(repo):
    return Tree(Repository.discover(repo.path), repo.git("rev-parse", "HEAD"))


def review_of_edit(repo):
    """A request about a change that sets TOKEN_TTL from 60 to 0."""
    base, head = (repo.commit({"auth.py": f"TOKEN_TTL = {ttl}\n"}) for ttl in (60, 0))
    change = read_change(Repository.discover(repo.path), base, head)
    return review(tree=change.after, change=change)


def program(folder, name, source):
    """An executable Python script. `json`, `os` and `sys` are imported."""
    path = Path(folder) / name
    path.write_text(f"#!{sys.executable} -S\nimport json, os, sys\n{source}\n")
    path.chmod(0o755)
    return str(path)


def printing(reply):
    return f"print({reply if isinstance(reply, str) else json.dumps(reply)!r})"


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(folder):
    def lives(pid):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        return True

    return [pid for pid in json.loads((folder / "pids").read_text()) if lives(pid)]


class Ledger:
    """A meter that keeps each call's ceiling and charge."""

    def __init__(self, usd=None, tokens=None):
        self.usd, self.tokens = usd, tokens
        self.ceilings, self.charges, self.progress = [], [], []
        self.deadline = time.monotonic() + 90

    def seconds_left(self):
        return self.deadline - time.monotonic()

    def show_progress(self, text):
        self.progress.append(text)

    def timer_paused(self):
        return nullcontext()

    @property
    def spent(self):
        return sum(self.charges, Spend())

    def remaining(self):
        return (
            None if self.usd is None else self.usd - self.spent.usd,
            None if self.tokens is None else self.tokens - self.spent.tokens,
        )

    def usd_left(self):
        return self.remaining()[0]

    @asynccontextmanager
    async def call(self, ceiling):
        needs = (ceiling.usd, ceiling.tokens) if ceiling else (0, 0)
        for need, left in zip(needs, self.remaining(), strict=True):
            if left is not None and need > left:
                raise BudgetStop("The budget is spent.")
        self.ceilings.append(ceiling)
        yield self.charges.append


class Desk:
    """One run's seat context and meter. A seat is given as its config's keys."""

    def __init__(self, environ, folder):
        self.environ, self.ledger = dict(environ), Ledger()
        self._seat_context = SeatContext(self.environ, lambda: folder)
        self._runner = asyncio.Runner()

    def turn(self, request=None, claude=None, **seat):
        opened = open_seat(SeatConfig(**seat), self._seat_context, claude)
        return ask(opened, request or review(), self.ledger)

    def run(self, *turns, timeout=90):
        async def together():
            async with asyncio.timeout(timeout):
                return await asyncio.gather(*turns)

        return self._runner.run(together())

    def put(self, request=None, **seat):
        return self.run(self.turn(request, **seat))[0]

    def send(self, request=None, **seat):
        opened = open_seat(SeatConfig(**seat), self._seat_context)
        return self.run(opened.send(request or review(), self.ledger))[0]

    def failure(self, request=None, **seat):
        try:
            answer = self.put(request, **seat)
        except TurnError as error:
            return str(error)
        raise AssertionError(f"The turn did not fail: {answer}")

    def close(self):
        self._runner.run(self._seat_context.aclose())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        self._runner.close()
