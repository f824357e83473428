"""The Python API: `review()` and `findings()`. The command line and the hub call them too."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.review.people import ReopenIfRestricted
from roundtable_bot.core.review.submitting import Reread
from roundtable_bot.core.state import Command
from roundtable_bot.errors import UsageError
from roundtable_bot.log.local import find_topic, open_store, with_project_store
from roundtable_bot.masking import Masker
from roundtable_bot.reviews import review as reviews
from roundtable_bot.reviews.local import LocalChange, Work, latest_topic, local_change
from roundtable_bot.reviews.local_merges import record_merges
from roundtable_bot.reviews.renames import named_record
from roundtable_bot.reviews.report import ReviewReport, report_of
from roundtable_bot.reviews.shared import shared_run
from roundtable_bot.runner.redaction import learn_text
from roundtable_bot.runner.run import Progress
from roundtable_bot.seats.variables import load_environment

__all__ = ["Frontend", "ReviewReport", "findings", "review"]


@dataclass
class Frontend:
    """What the command line and the hub do differently from a script. It is not public."""

    environ: Mapping[str, str] = field(default_factory=lambda: load_environment(os.environ))
    progress: Progress = field(default_factory=Progress)
    masker: Masker | None = None
    # One that the caller keeps open. Otherwise it is opened and closed for the call.
    repository: Repository | None = None
    may_drop_plan: bool = True

    def on_start(self, change: LocalChange) -> Sequence[str]:
        """Called before any seat is. Returns warnings to add to the report."""
        return change.notes


def review(
    repo: str | os.PathLike[str],
    base: str | None = None,
    config: str | os.PathLike[str] | None = None,
    *,
    work: Work = "committed",
    plan: str | None = None,
    full: bool = False,
    topic: str | None = None,
    log_remote: str | None = None,
    description: str = "",
    _frontend: Frontend | None = None,
) -> ReviewReport:
    """Review the branch that is checked out in `repo`, as `roundtable-bot local` does there.

    `base` is the branch to compare with, and `config` a file to use in place of that branch's
    config. `work` is "committed", "staged" or "uncommitted", and the other keywords are `local`'s
    flags. Only the verdict "approved" is a pass: seats that fail give "incomplete", not an
    exception. Raises UsageError for a wrong argument, config or repository, and RoundtableError
    if git or the log fails. On the main thread, Ctrl-C, SIGTERM and SIGHUP store the finished
    turns and raise KeyboardInterrupt.
    """
    if work not in get_args(Work):
        raise UsageError(f"`work` must be one of {', '.join(get_args(Work))}, not {work!r}.")
    folder, frontend = Path(repo).absolute(), _frontend or Frontend()
    repository = frontend.repository or Repository.discover(folder, cached=True)
    with nullcontext() if frontend.repository else closing(repository):
        store = open_store(repository, log_remote, frontend.masker)
        learn_text(store.masker, description)
        change = local_change(
            repository,
            frontend.environ,
            base=base,
            config=None if config is None else Path(config),
            work=work,
            plan=plan,
            may_drop_plan=frontend.may_drop_plan,
            folder=folder,
            store=store,
            topic=topic,
            description=description,
        )
        warnings = frontend.on_start(change)
        record_merges(store, change)
        commands: list[Command] = [*change.joins, ReopenIfRestricted()]
        if full:
            commands.append(Reread(repository.user_name() or "local"))
        run = change.job.trusted.run(frontend.progress)
        with shared_run(run) if log_remote else nullcontext(run) as run:
            report = reviews.review(change.journal, change.job, run, commands)
    return replace(report, warnings=[*report.warnings, *warnings])


def findings(
    repo: str | os.PathLike[str], topic: str | None = None, *, log_remote: str | None = None
) -> ReviewReport:
    """The report of a review in the log of `repo`. It calls no model and writes nothing.

    `topic` is a topic's id, such as "pr-7", or a branch; by default, the current branch's last
    review. The verdict is on the report's `head`, which may not be the newest commit. Raises
    UsageError if there is no such review, and RoundtableError if the log is damaged.
    """
    with closing(Repository.discover(Path(repo))) as repository:
        store = open_store(repository, log_remote)
        stores = [store] if log_remote else with_project_store(store, os.environ)
        name = latest_topic(store) if topic is None else named_record(topic, stores)
        return report_of(find_topic(name, stores, only_reviews=True).read())
