"""Errors that people are meant to read. Each message names its cause and the remedy."""


class RoundtableError(Exception):
    """The work could not be finished. Every way in shows it without a traceback."""

    exit_code = 3


class UsageError(RoundtableError):
    """The call, the config or the repository is wrong, and trying again will not help."""

    exit_code = 2


class Refused(UsageError):
    """The rules do not allow this command in this state. Nothing was stored."""


class LogError(RoundtableError):
    """The log cannot be read or written."""


class TurnError(RoundtableError):
    """A seat or a check could not finish its turn. The others go on."""


class EmptyReply(TurnError, ValueError):
    """A seat's reply had no text. As a ValueError, it earns the seat a second try."""


class BudgetStop(TurnError):
    """The next call does not fit in what is left of the budget."""
