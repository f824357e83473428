"""Which run holds a claim, and whether that run is still alive."""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

_LOCAL = "local-"


@dataclass(frozen=True, slots=True)
class Holder:
    name: str
    # Whether another holder is known to have died. If unsure, its claims expire in time.
    gone: Callable[[str], bool]


@contextmanager
def process_holder(folder: Path, name: str, also_gone: Callable[[str], bool]) -> Iterator[Holder]:
    """Lock a file in `folder` while the run lasts. The system unlocks it however the run ends.

    `also_gone` is asked about the holders whose death no unlocked file shows.
    """

    def gone(other: str) -> bool:
        # The name comes from the log, so it must not be able to leave the folder.
        if other == name or not re.fullmatch(r"[\w-]{1,100}", other, re.ASCII):
            return False
        return _is_unlocked(_lock_file(folder, other)) or also_gone(other)

    try:
        with FileLock(_lock_file(folder, name)):
            yield Holder(name, gone)
    finally:
        _lock_file(folder, name).unlink(missing_ok=True)


def local_holder(git_dir: Path) -> AbstractContextManager[Holder]:
    """For a local log. All its runs share one folder, so a run with no file there has ended."""
    folder = git_dir / "roundtable-runs"

    def has_ended(other: str) -> bool:
        return other.startswith(_LOCAL) and not _lock_file(folder, other).exists()

    return process_holder(folder, _LOCAL + secrets.token_hex(8), has_ended)


def _lock_file(folder: Path, holder: str) -> Path:
    # No prefix on a local run's file: a run of an earlier release may share the folder.
    return folder / (holder if holder.startswith(_LOCAL) else f"roundtable-{holder}.lock")


def _is_unlocked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            if path.name.startswith(_LOCAL):
                # For a local run, a missing file says the same.
                path.unlink(missing_ok=True)
            return True
    except OSError:
        # It is locked, or is another user's.
        return False
