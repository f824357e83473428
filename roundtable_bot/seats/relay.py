"""The relay seat's files: the turns that wait for `roundtable-bot answer`, and their replies.

The log says which turns wait, each under a random ticket. These files hold what is too large or
too raw for it, and last only until their turn is over.
"""

import json
import os
import re
import shutil
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, mkdtemp
from typing import Any

from roundtable_bot.change.tree import Tree
from roundtable_bot.core.text import digest
from roundtable_bot.errors import RoundtableError, TurnError
from roundtable_bot.seats.base import Meter, ModelSeat, RawReply, Request

TICKET_BYTES = 5
_TICKET = re.compile(f"[0-9a-f]{{{2 * TICKET_BYTES}}}")


class RelaySeat(ModelSeat):
    """A review poses a relay seat's turns itself, so only other work gets here."""

    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        raise TurnError(
            f"A relay seat only reviews, moderates and proves. Give {self.config.name} a model or "
            "a command for this."
        )


@dataclass(frozen=True, slots=True)
class PosedTurn:
    id: str
    topic: str
    seat: str
    task: str
    prompt_file: str
    # A copy of the files under review, or None for a turn without tools.
    tree: str | None
    schema: dict[str, Any]
    # What the reply must cover: the findings to vote on, and how many criteria the plan has.
    findings: list[str]
    criteria: int
    tools: list[dict[str, Any]]
    # For the tools: the git folder that holds the change, and its two commits.
    git_dir: str
    base: str
    head: str


class RelayFolder:
    def __init__(self, git_dir: Path) -> None:
        self._root = git_dir / "roundtable-relay"

    def prompt_file(self, topic: str, ticket: str) -> Path:
        return self._folder(topic) / "prompts" / f"{ticket}.md"

    def export(self, topic: str, tree: Tree) -> Path:
        """One read-only copy for all of a topic's seats, with no symlink to lead out of it."""
        target = self._folder(topic) / "trees" / tree.commit
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            unfinished = Path(mkdtemp(dir=target.parent))
            tree.export(unfinished)
            for folder, _, names in os.walk(unfinished):
                for name in names:
                    Path(folder, name).chmod(0o444)
            unfinished.rename(target)
        return target

    def pose(self, turn: PosedTurn, prompt: str) -> None:
        _create(Path(turn.prompt_file), prompt)
        _create(self._file(turn.topic, "turns", turn.id), json.dumps(asdict(turn)))

    def find(self, ticket: str) -> PosedTurn | None:
        files = self._root.glob(f"*/turns/{ticket}") if _TICKET.fullmatch(ticket) else ()
        return next(filter(None, map(_read, files)), None)

    def all(self) -> list[PosedTurn]:
        return list(filter(None, map(_read, self._root.glob("*/turns/[0-9a-f]*"))))

    def is_unanswered(self, topic: str, ticket: str) -> bool:
        posed, reply = (self._file(topic, kind, ticket) for kind in ("turns", "replies"))
        return posed.exists() and not reply.exists()

    def reply(self, topic: str, ticket: str) -> str | None:
        file = self._file(topic, "replies", ticket)
        return file.read_text("utf-8") if file.exists() else None

    def store_reply(self, turn: PosedTurn, text: str) -> None:
        """Raises FileExistsError if the turn has one."""
        _create(self._file(turn.topic, "replies", turn.id), text)

    def keep_only(self, topic: str, tickets: Collection[str]) -> None:
        folder = self._folder(topic)
        if not tickets:
            shutil.rmtree(folder, ignore_errors=True)
            return
        for kind in ("turns", "prompts", "replies"):
            for file in folder.glob(f"{kind}/[0-9a-f]*"):
                if file.stem not in tickets:
                    file.unlink(missing_ok=True)
        in_use = {turn.tree for turn in map(self.find, tickets) if turn}
        for tree in folder.glob("trees/*"):
            if str(tree) not in in_use:
                shutil.rmtree(tree, ignore_errors=True)

    def _folder(self, topic: str) -> Path:
        return self._root / digest(topic)[:12]

    def _file(self, topic: str, kind: str, ticket: str) -> Path:
        # A ticket comes from the log, so it must not be able to leave the folder.
        return self._folder(topic) / kind / (ticket if _TICKET.fullmatch(ticket) else "none")


def _create(path: Path, text: str) -> None:
    """The file appears whole or not at all, and of two writers only the first succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".") as file:
        file.write(text.encode())
        file.flush()
        os.link(file.name, path)


def _read(path: Path) -> PosedTurn | None:
    try:
        return PosedTurn(**json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        raise RoundtableError(f"{path} is damaged. Delete it and run the review again.") from None
