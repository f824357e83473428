"""`doctor --live`: one small real turn for each seat, with a tool call and a review's schema."""

import asyncio
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.model import Config
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.state import Task
from roundtable_bot.errors import RoundtableError
from roundtable_bot.render import render
from roundtable_bot.reviews.replies import FindingsReply
from roundtable_bot.runner.budget import Budget, TurnMeter
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.seats.ask import ask
from roundtable_bot.seats.base import Request
from roundtable_bot.seats.catalog import open_seat
from roundtable_bot.seats.prices import Usage, price
from roundtable_bot.seats.reply_model import ReplyModel, strict_schema
from roundtable_bot.seats.target import resolve

_FILE = "word.txt"
_PATCH = "@@ -0,0 +1 @@\n+Hello.\n"
_MOST_SECONDS = 180
_MOST_CALLS = 4
# Two calls, with room for some thinking.
_USUAL_USAGE = Usage(input=3_000, output=1_000)


@dataclass(frozen=True, slots=True)
class SeatStatus:
    is_ok: bool
    text: str


RELAY_STATUS = SeatStatus(True, "nothing to check: its turns wait for `roundtable-bot answer`")


class _Title(ReplyModel):
    title: str


class _TitlesReply(ReplyModel):
    """The part of a FindingsReply that shows whether the seat read the file."""

    findings: list[_Title]


def expected_cost(seat: SeatConfig, environ: Mapping[str, str]) -> float | None:
    """None for a program, which adds a prompt of its own, and for a model with no price."""
    target = None if seat.command else resolve(seat, environ)
    return price(target, _USUAL_USAGE) if target and target.spec.api else None


async def check_seats(
    seats: Sequence[SeatConfig],
    config: Config,
    environ: Mapping[str, str],
    config_tree: Tree | None,
    budget: Budget,
    say: Callable[[str], None],
) -> list[SeatStatus]:
    """The seats see one file that is made for the check, and nothing of the repository."""
    word, slots = f"word-{secrets.token_hex(3)}", asyncio.Semaphore(config.parallel)
    seconds = min(config.timeout_seconds, _MOST_SECONDS)

    async def check(seat: SeatConfig) -> SeatStatus:
        if seat.is_relay:
            return RELAY_STATUS
        calls = min(seat.max_turns or _MOST_CALLS, _MOST_CALLS)
        uses_tools = seat.tools and not seat.command and calls > 1
        # A fallback would hide the failure that is being looked for.
        alone = seat.model_copy(update={"fallback_model": None, "max_turns": calls})
        request = _request(tree if uses_tools else None)
        try:
            async with slots, asyncio.timeout(seconds) as timeout:
                meter = TurnMeter(budget, timeout, seat.name, lambda t: say(f"{seat.name}: {t}"))
                answer = await ask(open_seat(alone, seat_context), request, meter)
        except TimeoutError:
            remedy = "Check `base_url` or `command`, or lower `effort`."
            return SeatStatus(False, f"failed. It gave no answer in {seconds:g} seconds. {remedy}")
        except (RoundtableError, OSError) as error:
            return SeatStatus(False, f"failed. {error}")
        budget.answered(seat.name, meter.spend)
        if uses_tools and not any(word in finding.title for finding in answer.reply.findings):
            text = (
                "failed. It answered, but did not read a file with its tools. Seat a model that "
                "uses tools, or set `tools: false` to review from the diff alone."
            )
            return SeatStatus(False, " ".join([text, *answer.notes]))
        did = "read a file with its tools and kept" if uses_tools else "kept"
        return SeatStatus(True, " ".join([f"ready. It {did} to the schema.", *answer.notes]))

    with TemporaryDirectory(prefix="roundtable-", ignore_cleanup_errors=True) as folder:
        tree = _tree_with(word, Path(folder) / "check.git")
        trusted = TrustedBase(tree, Config(), environ, Path.cwd(), config_tree)
        async with aclosing(trusted.seat_context()) as seat_context:
            return list(await asyncio.gather(*map(check, seats)))


def _request(tree: Tree | None) -> Request[_TitlesReply]:
    # A command is promised no task but `review` and `vote`.
    return Request(
        task=Task.REVIEW,
        round=1,
        rules="",
        material="",
        instruction=render("seats/live-check.md", file=_FILE if tree else None),
        schema=strict_schema(FindingsReply),
        parse=_TitlesReply.read,
        fields={"phase": "implementation", "files": [{"path": "hello.txt", "patch": _PATCH}]},
        tree=tree,
    )


def _tree_with(word: str, folder: Path) -> Tree:
    repository = Repository.create_bare(folder)
    blob = repository.git("hash-object", "-w", "--stdin", stdin=f"{word}\n".encode()).strip()
    tree = repository.git("mktree", stdin=b"100644 blob %s\t%s\n" % (blob, _FILE.encode()))
    return Tree(repository, tree.decode().strip())
