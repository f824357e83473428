"""What the CLI seats share: the prompt, the tree export, the environment, costs and errors."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from roundtable_bot.errors import TurnError
from roundtable_bot.render import render
from roundtable_bot.seats.base import Meter, ModelSeat, Request, SeatContext, Unavailable
from roundtable_bot.seats.cli.change_export import export_change, folder_name
from roundtable_bot.seats.environment import excerpt
from roundtable_bot.seats.prompt import whole_prompt
from roundtable_bot.seats.variables import find_program

MAX_TURNS = 30


class CliSeat(ModelSeat):
    @property
    def program(self) -> Path:
        return locate(self.target.spec.program, self.seat_context.environ)

    @property
    def has_own_login(self) -> bool:
        """A seat's own server or key replaces the login of the person who runs it."""
        return bool(self.target.url or self.target.key)

    def with_login(
        self, environ: dict[str, str], url_variable: str, key_variable: str, others: Sequence[str]
    ) -> dict[str, str]:
        """The seat's own server and key, if it has either, in place of the user's logins."""
        if not self.has_own_login:
            return environ
        kept = {name: value for name, value in environ.items() if name not in others}
        server = {url_variable: self.target.url} if self.target.url else {}
        # With no key at all, the CLI would send the user's login to this server.
        return kept | server | {key_variable: self.target.key or "none"}

    async def export(self, request: Request[Any], meter: Meter) -> Path | None:
        """One copy of the tree for all seats, with no `.git` and no symlink to lead out of it."""
        if (tree := request.tree) is None:
            return None

        def write() -> Path:
            folder = self.seat_context.cleanup.enter_context(scratch_folder())
            tree.export(folder)
            if request.change:
                export_change(request.change, folder)
            return folder

        key = (CliSeat, tree.commit, request.change and request.change.digest)
        return await self.seat_context.prepare_once(key, write, meter)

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


def cli_prompt(request: Request[Any], export: Path | None = None) -> str:
    change = folder_name(request.change) if request.tree and request.change else None
    # It starts with a heading, since a leading slash would be taken for a command.
    return render("seats/cli-prompt.md", prompt=whole_prompt(request), tree=export, change=change)


def locate(program: str, environ: Mapping[str, str]) -> Path:
    return Path(find_program(program, environ) or program).absolute()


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
