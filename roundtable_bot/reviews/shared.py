"""The rules of a review whose log is shared through `--log-remote`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from tempfile import gettempdir

from roundtable_bot.change.history import default_branch
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.review.people import NO_DISMISSALS
from roundtable_bot.errors import Refused, UsageError
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.relay import refuse_relay_seats
from roundtable_bot.runner.run import Run, process_holder
from roundtable_bot.runner.trusted import TrustedBase, config_in
from roundtable_bot.seats.seating import all_seats

# Each append is a push, and each poll a fetch.
GATHER_SECONDS = 60
POLL_SECONDS = 2


def refuse_unfit_config(trusted: TrustedBase) -> None:
    refuse_relay_seats(all_seats(trusted.config))
    if trusted.config.github.advisory:
        raise UsageError(
            "`github.advisory` cannot be used with --log-remote, where the job's exit code is the "
            "gate. Remove it from the config, and let your CI allow the job to fail."
        )


def restricts_dismissals(trusted: TrustedBase) -> bool:
    """A file given with --config cannot lift what the base branch asks for."""
    configs = [trusted.config, *([] if trusted.config_tree else [config_in(trusted.base)])]
    return any(config.dismiss.is_restricted for config in configs)


def refuse_restricted_dismissal(store: Store) -> None:
    """The default branch may have gained the restriction since the last review recorded its own."""
    base = None
    with suppress(UsageError):
        base = store.repository.resolve(default_branch(store.repository))
    if base and config_in(Tree(store.repository, base)).dismiss.is_restricted:
        raise Refused(NO_DISMISSALS)


@contextmanager
def shared_run(run: Run) -> Iterator[Run]:
    """A run in another clone may be alive, so its claims hold until it is seen dead or they end."""
    with process_holder(Path(gettempdir()), f"ci-{token_hex(8)}", lambda other: False) as holder:
        yield replace(run, holder=holder, gather_seconds=GATHER_SECONDS, poll_seconds=POLL_SECONDS)
