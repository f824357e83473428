"""What a person would read beside the diff: commit messages, linked issues and failed CI checks.

It is no part of a submission, so a change to it voids no reading and decides no verdict.
"""

from collections.abc import Callable
from dataclasses import dataclass

from roundtable_bot.core.text import counted, shortened, shortened_in_middle

MOST_ISSUES = 3
MOST_CHECKS = 8
LONGEST_ISSUE = 6_000
LONGEST_CHECK = 1_500
LONGEST_MESSAGES = 8_000
_LONGEST_TITLE = 300


@dataclass(frozen=True, slots=True)
class Excerpt:
    """An issue, or the name and the output of a check."""

    title: str
    text: str


@dataclass(frozen=True, slots=True)
class Background:
    issues: tuple[Excerpt, ...] = ()
    failed_checks: tuple[Excerpt, ...] = ()
    commit_messages: str = ""
    # What is missing and why, for the summary. They quote nothing.
    notes: tuple[str, ...] = ()

    def for_seats(self, mask: Callable[[str], str]) -> "Background":
        """Masked, since a seat may quote it into the log, and cut to size."""
        notes = list(self.notes)

        def first(
            excerpts: tuple[Excerpt, ...], most: int, longest: int, noun: str
        ) -> tuple[Excerpt, ...]:
            if len(excerpts) > most:
                notes.append(f"Reviewers are not shown {counted(len(excerpts) - most, noun)}.")
            return tuple(
                Excerpt(
                    shortened(mask(each.title), _LONGEST_TITLE),
                    shortened_in_middle(mask(each.text).strip(), longest),
                )
                for each in excerpts[:most]
            )

        return Background(
            first(self.issues, MOST_ISSUES, LONGEST_ISSUE, "more linked issue"),
            first(self.failed_checks, MOST_CHECKS, LONGEST_CHECK, "more failed CI check"),
            shortened(mask(self.commit_messages), LONGEST_MESSAGES),
            tuple(notes),
        )
