"""A debate's output for scripts: the JSONL transcript, the JSON summary and the exit code."""

import tempfile
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from roundtable_bot.core.talk.protocol import TalkMessage
from roundtable_bot.errors import UsageError
from roundtable_bot.log.codec import json_text
from roundtable_bot.render import render
from roundtable_bot.talks.report import TalkReport


class Transcript:
    """Appended to line by line, so that an interrupted debate keeps its messages."""

    def __init__(self, path: Path | None, folder: str) -> None:
        self.error: str | None = None
        try:
            self.path = path or _new_file(Path(tempfile.gettempdir()) / folder)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.open("a").close()
        except OSError as error:
            raise UsageError(_cannot_write(path or error.filename, error)) from None

    def append(self, agent: str, round: int, message: str) -> None:
        """A failure is kept in `error`: the debate is paid for, and the log has it all."""
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        line = json_text({"timestamp": now, "agent": agent, "round": round, "message": message})
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(line + "\n")
        except OSError as error:
            self.error = _cannot_write(self.path, error)


def _new_file(folder: Path) -> Path:
    """Debates that start in the same second get a file each, which only their owner reads."""
    folder.mkdir(exist_ok=True)
    stamp, numbers = f"{datetime.now():%Y%m%d-%H%M%S}", count(2)
    path = folder / f"{stamp}.jsonl"
    while True:
        try:
            path.touch(0o600, exist_ok=False)
        except FileExistsError:
            path = folder / f"{stamp}-{next(numbers)}.jsonl"
        else:
            return path


def _cannot_write(path: object, error: OSError) -> str:
    return f"Cannot write the transcript {path}: {error.strerror}. Give another with --transcript."


def spoken(message: TalkMessage) -> str:
    """A message's text. A moderator's ends in its decision."""
    if message.role != "moderator":
        return message.text
    return render("talk/debate/ruling.md", ruling=message).strip()


def synthesis_of(report: TalkReport) -> str:
    """The synthesis and why the talk stopped. Without a synthesis, each seat's last answer."""
    if not report.answers or report.stop is None:
        return ""
    last_words = {answer.seat: answer for answer in report.answers}.values()
    return render("talk/debate/outcome.md", report=report, last_words=last_words).strip()


def as_json(report: TalkReport, transcript: Path) -> dict[str, Any]:
    return {
        "topic": report.agenda.question,
        "total_cost_usd": round(report.spend.usd, 6),
        "transcript_path": str(transcript),
        # Scripts rely on this key counting messages.
        "rounds": sum(not m.error and m.role != "synthesis" for m in report.messages),
        "synthesis": synthesis_of(report),
        "agents": [speaker.name for speaker in report.agenda.speakers],
        "rounds_completed": max((answer.round for answer in report.answers), default=0),
        "stop_reason": report.stop or "interrupted",
        "errors": report.errors_as_json(),
        "unpriced_calls": report.spend.unpriced_calls,
        "log_topic": report.topic,
    }


def exit_code(report: TalkReport) -> int:
    """Stopping at the budget is no failure, as long as there is a synthesis."""
    failed = [message for message in report.failures if not message.stopped_by_budget]
    if not report.answers or any(m.role == "seat" and m.round == 0 for m in failed):
        return 1
    return 3 if failed or (report.agenda.moderator and not report.synthesis) else 0
