"""A talk on a screen: a colour for each seat, rendered Markdown, and answers side by side."""

from collections.abc import Sequence
from math import ceil

from markdown_it import MarkdownIt
from rich.console import Console, Group
from rich.markdown import Markdown
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from roundtable_bot.render import one_line, plain

NARROWEST_COLUMN = 44

# Links, images, HTML and entities stay as they were typed, so none can hide or become anything.
_TEXT_ONLY = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["link", "image", "autolink", "reference", "entity"])
)


class Screen:
    def __init__(self) -> None:
        self._console = Console(highlight=False)

    def line(self, text: str, style: str = "") -> None:
        self._console.print(Text(one_line(text), style), soft_wrap=True)

    def heading(self, text: str) -> None:
        self._console.print()
        self.line(text, "bold")

    @staticmethod
    def card(title: str, color: str, text: str, notes: Sequence[str] = ()) -> Panel:
        body = Markdown("", code_theme="ansi_dark", hyperlinks=False)
        body.parsed = _TEXT_ONLY.parse(plain(text))
        remarks = (Text(one_line(note), "dim italic") for note in notes)
        heading = Text(one_line(title), f"bold {color}")
        return Panel(Group(body, *remarks), title=heading, title_align="left", border_style=color)

    def show_card(self, title: str, color: str, text: str, notes: Sequence[str]) -> None:
        self._console.print(self.card(title, color, text, notes))

    def side_by_side(self, cards: Sequence[Panel]) -> None:
        """In rows of even length, with as many in each as fit."""
        fitting = max(self._console.width // NARROWEST_COLUMN, 1)
        columns = ceil(len(cards) / ceil(len(cards) / fitting))
        for start in range(0, len(cards), columns):
            row, width = cards[start : start + columns], self._console.width // columns
            options = self._console.options.update_width(width)
            height = max(len(self._console.render_lines(one, options)) for one in row)
            for one in row:
                one.width, one.height = width, height
            grid = Table.grid()
            grid.add_row(*row)
            self._console.print(grid)
