"""Printing what was read from the log. Others wrote it, so it is escaped."""

from dataclasses import asdict
from typing import Any

from roundtable_bot.audit.verification import CommitProof, Verification
from roundtable_bot.core.text import counted
from roundtable_bot.log.codec import json_text, timestamp
from roundtable_bot.render import plain, render


def print_json(value: object) -> None:
    print(json_text(value, indent=2))


def print_text(name: str, **values: object) -> None:
    print(plain(render(f"audit/{name}.txt", **_HELPERS, **values)), end="")


def verification_json(result: Verification, proof: CommitProof | None) -> dict[str, Any]:
    commit = proof and {
        "commit": proof.commit,
        "approved": proof.approved,
        "reviews": [
            {
                "topic": match.review.topic,
                "log": match.review.log,
                "verdict": match.review.verdict,
                "base": match.base,
                "reviewed_head": match.review.submission.head,
            }
            for match in proof.matches
        ],
    }
    return {
        "holds": result.passed,
        "logs": result.logs,
        "topics": [asdict(topic) for topic in result.topics],
        "problems": result.problems,
        "notes": result.notes,
        "commit": commit,
        "limits": " ".join(render("audit/limits.txt").split()),
    }


def _when(at: float) -> str:
    return timestamp(at)[:19].replace("T", " ")


def _table(rows: list[list[object]], left: int) -> str:
    """Columns of equal width. The first `left` hold words, and the rest figures."""
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


_HELPERS = {"counted": counted, "when": _when, "table": _table}
