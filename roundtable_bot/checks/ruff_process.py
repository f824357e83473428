"""Runs ruff on the two sides of a change, away from the repository and any config."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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


def lint(change: Change, files: Sequence[FileChange], rules: Sequence[str]) -> list[Linted]:
    """The Python files that have diagnostics, with their diagnostics from before the change.

    Syntax errors are always included.
    """
    after = _diagnose(change.after, [file.path for file in files], rules)
    faulty = [(file, base_path(change, file)) for file in files if file.path in after]
    before = _diagnose(change.before, [old for _, old in faulty if old], rules)
    return [Linted(file, before.get(old or "", ()), after[file.path]) for file, old in faulty]


def _diagnose(tree: Tree, paths: list[str], rules: Sequence[str]) -> dict[str, list[Diagnostic]]:
    paths = [path for path in paths if is_python(tree, path)]
    if not paths:
        return {}
    try:
        with tempfile.TemporaryDirectory(prefix="roundtable-ruff-") as folder:
            found = [_copy(tree, path, Path(folder, f"file{n}")) for n, path in enumerate(paths)]
            records = _run_ruff(folder, rules)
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


def _run_ruff(folder: str, rules: Iterable[str]) -> list[dict[str, Any]]:
    command = [
        *(find_ruff_bin(), "check", "--isolated", "--no-cache", "--no-respect-gitignore"),
        *("--exit-zero", "--output-format=json", f"--target-version={_NEWEST_PYTHON}"),
        f"--select={','.join(['E902', *rules])}",
    ]
    # RUFF_* variables would redirect the output.
    env = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=env,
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
