"""Where a CLI runs, with what environment, and what its conversations have cost so far."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from roundtable_bot.errors import TurnError
from roundtable_bot.seats.base import Meter, SeatContext
from roundtable_bot.seats.environment import for_child

if TYPE_CHECKING:
    from roundtable_bot.change.tree import Tree


def locate(program: str, environ: Mapping[str, str]) -> Path:
    return Path(shutil.which(program, path=environ.get("PATH", "")) or program).absolute()


def home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def settings_folder(environ: Mapping[str, str], variable: str, name: str) -> Path:
    """A CLI's own folder. A relative path starts at home, never in the code under review."""
    return home(environ) / (environ.get(variable) or name)


def cli_environment(environ: Mapping[str, str]) -> dict[str, str]:
    # A relative entry would find programs in the code under review.
    folders = filter(os.path.isabs, environ.get("PATH", "").split(os.pathsep))
    return for_child(environ) | {"PATH": os.pathsep.join(folders)}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with TemporaryDirectory(prefix="roundtable-", ignore_cleanup_errors=True) as folder:
            yield Path(folder).resolve()
    except OSError as error:
        raise TurnError(
            f"Cannot write a temporary file: {error.strerror}. Set TMPDIR to a folder with room."
        ) from error


def empty_folder(seat_context: SeatContext) -> Path:
    """The same one all through a run, since a CLI files its conversations by folder."""
    return seat_context.shared(
        empty_folder, lambda: seat_context.cleanup.enter_context(scratch_folder())
    )


async def exported(tree: "Tree", seat_context: SeatContext, meter: Meter) -> Path:
    """One copy for all seats, with no `.git` and no symlink to lead out of it."""

    def export() -> Path:
        folder = seat_context.cleanup.enter_context(scratch_folder())
        tree.export(folder)
        return folder

    return await seat_context.prepare_once((exported, tree.commit), export, meter)


@dataclass(frozen=True, slots=True)
class RunningTotals:
    """A resumed conversation reports what it has used in all, of which only the rise is new."""

    seat_context: SeatContext
    resumed: str | None
    reported: object

    def rise(self, measure: str, total: float) -> float:
        totals: dict[tuple[object, str], float] = self.seat_context.shared(RunningTotals, dict)
        before = totals.get((self.resumed, measure), 0)
        if isinstance(self.reported, str):
            totals[self.reported, measure] = total
        # A total that did not rise is no running total.
        return total - before if total > before else total
