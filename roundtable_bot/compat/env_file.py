"""Showing and changing `config.env`."""

import io
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from roundtable_bot.masking import Masker
from roundtable_bot.masking.masker import MASK
from roundtable_bot.render import plain
from roundtable_bot.seats.variables import read_variables

# What needs no quotes, whoever reads the file. It leaves out no key or model of any head.
VALUE = re.compile(r"[\w.,:/@+=%\[\]-]+", re.ASCII)
_SECRET = re.compile(r"((?:KEY|TOKEN|SECRET|PASSWORD)\w{0,40}[ \t]*[=:]).+", re.IGNORECASE)


def masked(path: Path) -> str:
    return plain(Masker(read_variables(path)).mask(_SECRET.sub(rf"\1{MASK}", _text(path))))


def store(path: Path, changes: Mapping[str, str | None]) -> None:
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
