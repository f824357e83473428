"""How the commands print. Others wrote much of the text, so it is escaped."""

import sys
from collections.abc import Sequence

from roundtable_bot.core.text import counted
from roundtable_bot.log.codec import json_text, timestamp
from roundtable_bot.render import one_line, plain, render


def say(line: str) -> None:
    print(one_line(line), flush=True)


def note(*lines: str) -> None:
    """On standard error, where it stays out of a result that is piped."""
    print(*map(one_line, lines), sep="\n", file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(f"warning: {text}")


def print_json(value: object) -> None:
    print(json_text(value, indent=2))


def print_text(name: str, **values: object) -> None:
    """Fill in a template under `templates/audit/`."""
    print(plain(render(f"audit/{name}.txt", **_HELPERS, **values)), end="")


def _when(at: float) -> str:
    return timestamp(at)[:19].replace("T", " ")


def table(rows: Sequence[Sequence[object]], left: int) -> str:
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


_HELPERS = {"counted": counted, "when": _when, "table": table}
