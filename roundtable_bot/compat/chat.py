"""`roundtable-chat`."""

from roundtable_bot.compat.roundtable import run_alone


def main() -> None:
    run_alone("chat", "roundtable-chat")
