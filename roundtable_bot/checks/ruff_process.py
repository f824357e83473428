"""Runs ruff on the two sides of a change, away from the repository and any config."""

import json
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.change.tree import Tree
from roundtable_bot.checks.edits import base_path
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import TurnError

SYNTAX_ERROR = "invalid-syntax"
_NEWEST_PYTHON = "py315"
_TIMEOUT_SECONDS = 120
_SHEBANG = re.compile(rb"#![^\n]{0,100}python")
# The file does not compile, or a name in it cannot be resolved.
_BROKEN = (
    "F404 F407 F622 F701 F702 F704 F706 F707 F821 F823 PLE0115 PLE0117 PLE0118 PLE1142 PLE1700"
)
# The line raises, or cannot do what it says. Tests write such lines to see them fail.
RAISES = (
    "F501 F502 F503 F505 F506 F507 F508 F509 F521 F524 F525 F633 F634 F901 B016 B030 "
    "PLE0100 PLE0241 PLE0604 PLE1132 PLE1507"
)
_EMPTY_ASSERTION = "F631"
DOUBTFUL = (
    "F504 F522 F523 F601 F602 F632 F811 F822 B003 B025 B029 PLE0101 PLE0237 PLE0302 "
    "PLE0303 PLE0304 PLE0305 PLE0307 PLE0308 PLE0309 PLE1205 PLE1206 PLE1300 PLE1307 PLE2502"
)
# Doubtful elsewhere, and common style in tests.
POINTLESS = "B002 B015 PLE0643"
_RULES = f"{_BROKEN} {RAISES} {_EMPTY_ASSERTION} {DOUBTFUL} {POINTLESS}".split()
_LOCK = threading.Lock()


@dataclass(frozen=True, slots=True)
class Diagnostic:
    rule: str
    line: int
    message: str
    end_line: int = 0


@dataclass(frozen=True, slots=True)
class Linted:
    file: FileChange
    before: Sequence[Diagnostic]
    after: Sequence[Diagnostic]


def syntax_error(diagnostics: Iterable[Diagnostic]) -> Diagnostic | None:
    errors = (found for found in diagnostics if found.rule == SYNTAX_ERROR)
    return min(errors, key=lambda found: found.line, default=None)


def is_python(tree: Tree, path: str) -> bool:
    if "." in path.rpartition("/")[2]:
        return path.lower().endswith((".py", ".pyi", ".pyw"))
    return bool(_SHEBANG.match(tree.read(path) or b""))


def lint(change: Change, files: Sequence[FileChange]) -> list[Linted]:
    """The Python files that have diagnostics, with their diagnostics from before the change.

    Syntax errors are always included.
    """
    # The checks `syntax` and `ruff` ask at the same time, and share one run.
    with _LOCK:
        after = _diagnose(change.after, tuple(file.path for file in files))
        faulty = [(file, base_path(change, file)) for file in files if file.path in after]
        before = _diagnose(change.before, tuple(old for _, old in faulty if old))
    return [Linted(file, before.get(old or "", ()), after[file.path]) for file, old in faulty]


@lru_cache(maxsize=2)
def _diagnose(tree: Tree, paths: tuple[str, ...]) -> dict[str, list[Diagnostic]]:
    paths = tuple(path for path in paths if is_python(tree, path))
    if not paths:
        return {}
    try:
        with tempfile.TemporaryDirectory(prefix="roundtable-ruff-") as folder:
            found = [_copy(tree, path, Path(folder, f"file{n}")) for n, path in enumerate(paths)]
            records = _run_ruff(folder)
    except OSError as error:
        raise TurnError(
            f"Cannot run ruff: {error}. Check that TMPDIR has room, or reinstall roundtable-bot."
        ) from error
    for record in records:
        copy = Path(record["filename"])
        name = copy.parent.name if copy.stem == "__init__" else copy.stem
        line = (record["location"] or {}).get("row", 1)
        end_line = (record["end_location"] or {}).get("row", line)
        diagnostic = Diagnostic(record["code"], line, record["message"], end_line)
        found[int(name.removeprefix("file"))].append(diagnostic)
    return {
        path: diagnostics for path, diagnostics in zip(paths, found, strict=True) if diagnostics
    }


def _copy(tree: Tree, path: str, stem: Path) -> list[Diagnostic]:
    """Write the source as UTF-8 under a name of ours, so no path can be excluded or be config."""
    try:
        source = decode_source(tree.read(path) or b"").encode()
    except (SyntaxError, ValueError, LookupError):
        message = "it is not in UTF-8 or in the encoding that a coding line names"
        return [Diagnostic(SYNTAX_ERROR, 1, message)]
    if path.rpartition("/")[2].startswith("__init__."):
        stem.mkdir()
        stem /= "__init__"
    stem.with_suffix(".pyi" if path.lower().endswith(".pyi") else ".py").write_bytes(source)
    return []


def _run_ruff(folder: str) -> list[dict[str, Any]]:
    command = [
        *(find_ruff_bin(), "check", "--isolated", "--no-cache", "--no-respect-gitignore"),
        *("--exit-zero", "--output-format=json", f"--target-version={_NEWEST_PYTHON}"),
        f"--select={','.join(['E902', *_RULES])}",
    ]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            # RUFF_* variables would redirect the output.
            env={},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise TurnError(
            f"ruff took over {_TIMEOUT_SECONDS} seconds. Add generated Python files to `ignore`."
        ) from error
    if done.returncode:
        cause = shortened(" ".join(done.stderr.decode(errors="replace").split()), 300)
        raise TurnError(
            f"ruff stopped with status {done.returncode}: {cause} "
            "If one file causes this, add it to `ignore`."
        )
    return list(json.loads(done.stdout))
