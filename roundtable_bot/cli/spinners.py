"""A spinner on standard error for each turn under way."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console
from rich.live import Live
from rich.text import Text

from roundtable_bot.core.state import Turn
from roundtable_bot.render import one_line


class Spinners:
    def __init__(self) -> None:
        self._rows: dict[str, progress.TaskID] = {}
        self._live: Live | None = None
        self._table = progress.Progress(
            progress.SpinnerColumn(finished_text="·"),
            _Name(),
            progress.TextColumn("{task.description}", style="dim", markup=False),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
        )

    def print_above(self, line: str, style: str) -> None:
        self._table.console.print(Text(line, style), soft_wrap=True)

    def add(self, turn: Turn, doing: str, color: str) -> None:
        name = Text(one_line(turn.seat), f"bold {color}")
        self._rows[turn.id] = self._table.add_task(doing, total=1, name=name)
        self._show()

    def finish(self, turn: Turn, result: str) -> None:
        self._table.update(self._rows[turn.id], description=result, completed=1)

    def remove(self, turn: Turn) -> None:
        self._table.remove_task(self._rows.pop(turn.id))

    def close(self) -> None:
        self._hide()
        while self._rows:
            self._table.remove_task(self._rows.popitem()[1])

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For printing on standard output, which they would draw over."""
        self._hide()
        yield
        self._show()

    def _show(self) -> None:
        # A new one each time: one that is started again erases as many lines as it last drew.
        if self._rows and not self._live:
            self._live = Live(
                self._table,
                console=self._table.console,
                refresh_per_second=10,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start(refresh=True)

    def _hide(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


class _Name(progress.ProgressColumn):
    def render(self, task: progress.Task) -> Text:
        name: Text = task.fields["name"]
        return name
