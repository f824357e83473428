"""Tells a log's masker which values are secret. Every writer of free text calls this first."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from roundtable_bot.change.history import default_branch
from roundtable_bot.change.model import Change
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.checks.secrets import secrets_in, secrets_in_text
from roundtable_bot.config.load import read_config
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.errors import UsageError
from roundtable_bot.masking import Masker
from roundtable_bot.masking.placeholders import looks_generated
from roundtable_bot.runner.trusted import TrustedBase, config_in
from roundtable_bot.seats.environment import anthropic_custom_headers
from roundtable_bot.seats.seating import all_seats, key_variables


def learn_keys(masker: Masker, environ: Mapping[str, str], seats: Sequence[SeatConfig]) -> None:
    masker.learn_variables(environ, key_variables(seats))
    # A header that is written out may be a credential too, but is more often a title or a version.
    headers = [anthropic_custom_headers(environ), *(seat.headers for seat in seats)]
    words = (word for group in headers for value in group.values() for word in value.split())
    for word in filter(looks_generated, words):
        masker.learn(word)


def learn_change(masker: Masker, change: Change) -> None:
    """Ignored files count too: a seat can read them with its tools."""
    masker.learn_once(change.digest, lambda: secrets_in(change, [*change.files.values()]))


def learn_text(masker: Masker, text: str, commits: Sequence[str] = ()) -> None:
    """For what seats are shown apart from a change. They may quote a value without its name.

    The ids of `commits` are in links, and are no secret even if they follow a word like "token".
    """
    for secret in secrets_in_text(text):
        if not any(secret in commit for commit in commits):
            masker.learn(secret)


def learn_trusted_base(masker: Masker, trusted: TrustedBase, change: Change | None = None) -> None:
    learn_keys(masker, trusted.environ, all_seats(trusted.config))
    if change:
        learn_change(masker, change)


def learn_checkout(
    masker: Masker, environ: Mapping[str, str], repository: Repository, config: Path | None = None
) -> None:
    """The keys of the seats in a config file, or else in the default branch's config."""
    masker.learn_variables(environ)
    # These callers run no seat, so a missing branch or a broken config must not stop them.
    with suppress(UsageError):
        if config:
            learn_keys(masker, environ, all_seats(read_config(config)))
        elif repository.top and (commit := repository.resolve(default_branch(repository))):
            learn_keys(masker, environ, all_seats(config_in(Tree(repository, commit))))
