"""A panel of independent AI reviewers. `docs/extending.md` describes what is exported here."""

from importlib import import_module
from typing import TYPE_CHECKING

from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.version import __version__

if TYPE_CHECKING:
    from roundtable_bot.api import ReviewReport, findings, review
else:

    def __getattr__(name: str) -> object:
        # Importing the engine here would slow down every command, even `--help`.
        if name in __all__:
            return getattr(import_module("roundtable_bot.api"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["ReviewReport", "RoundtableError", "UsageError", "__version__", "findings", "review"]
