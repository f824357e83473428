"""What the CLI seats share: the prompt, the tree export, the environment, costs and errors."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from roundtable_bot.errors import TurnError
from roundtable_bot.render import render
from roundtable_bot.seats.base import Meter, ModelSeat, Request, SeatContext, Unavailable
from roundtable_bot.seats.environment import excerpt, for_child
from roundtable_bot.seats.prompt import closing, joined
from roundtable_bot.seats.variables import find_program, home_folder

MAX_TURNS = 30


class CliSeat(ModelSeat):
    @property
    def program(self) -> Path:
        return locate(self.target.spec.program, self.seat_context.environ)

    @property
    def has_own_login(self) -> bool:
        """A seat's own server or key replaces the login of the person who runs it."""
        return bool(self.target.url or self.target.key)

    async def export(self, request: Request[Any], meter: Meter) -> Path | None:
        """One copy of the tree for all seats, with no `.git` and no symlink to lead out of it."""
        if (tree := request.tree) is None:
            return None

        def write() -> Path:
            folder = self.seat_context.cleanup.enter_context(scratch_folder())
            tree.export(folder)
            return folder

        return await self.seat_context.prepare_once((CliSeat, tree.commit), write, meter)

    def increase(self, request: Request[Any], session: object, measure: str, total: float) -> float:
        """A resumed conversation reports running totals, of which only the increase is new."""
        totals: dict[tuple[object, str], float] = self.seat_context.shared(CliSeat, dict)
        before = totals.get((request.session, measure), 0)
        if isinstance(session, str):
            totals[session, measure] = total
        # A total that did not rise is no running total.
        return total - before if total > before else total

    def reason(self, output: object, more_variables: Mapping[str, str] | None = None) -> str:
        text = " ".join(map(str, output)) if isinstance(output, list) else str(output)
        return excerpt(text, {**self.seat_context.environ, **(more_variables or {})}, self.config)

    def error(self, status: int, reason: str, *, is_temporary: bool, hint: str = "") -> TurnError:
        name = self.target.spec.program
        problem = f"The `{name}` CLI failed (exit status {status}): {reason}."
        if is_temporary:
            return Unavailable(f"{problem} Check `model`, or run again later.")
        return TurnError(
            f"{problem} Check that `{name}` is up to date, and its login or key{hint}."
        )


def whole_prompt(request: Request[Any]) -> str:
    return joined(request.rules, request.material, closing(request, prose=request.wants_prose))


def cli_prompt(request: Request[Any], export: Path | None = None) -> str:
    # It starts with a heading, since a leading slash would be taken for a command.
    return render("seats/cli-prompt.md", prompt=whole_prompt(request), tree=export)


def locate(program: str, environ: Mapping[str, str]) -> Path:
    return Path(find_program(program, environ) or program).absolute()


def settings_folder(environ: Mapping[str, str], variable: str, name: str) -> Path:
    """A CLI's own folder. A relative path starts at home, never in the code under review."""
    return home_folder(environ) / (environ.get(variable) or name)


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
