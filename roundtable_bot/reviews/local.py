"""Choosing the base, head and topic for a local review of a branch, the index or working tree."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Literal

from roundtable_bot.change import history, snapshot
from roundtable_bot.change.anchors import relocate
from roundtable_bot.change.reflog import branch_reflog
from roundtable_bot.change.remerge import merge_heads
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.core import precedents
from roundtable_bot.core.review.joining import JoinRecord
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, TopicKind
from roundtable_bot.errors import UsageError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import NoSuchTopic, find_topic, with_project_store
from roundtable_bot.log.shared import SharedStore
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import is_topic_id, topic_id
from roundtable_bot.reviews import shared
from roundtable_bot.reviews.hook_dismissals import hook_dismissals
from roundtable_bot.reviews.job import ReviewJob, prepare_review
from roundtable_bot.reviews.local_plans import adds_only_approved_plans, local_request
from roundtable_bot.reviews.plan_files import is_plan, plan_name, plan_topic, plans_in
from roundtable_bot.reviews.renames import follow_renames, former_records, last_of, named_record
from roundtable_bot.runner.trusted import TrustedBase, read_trusted_base

Work = Literal["committed", "staged", "uncommitted"]
# Topics that other commands name and rely on.
_RESERVED = re.compile(rf"(staged|uncommitted|plan|fix|table|review)-.*|{precedents.TOPIC}")


@dataclass(frozen=True, slots=True)
class LocalChange:
    # The topic's, as far as it has been read. A long topic is not worth replaying twice.
    journal: Journal
    # The base as a person would name it.
    against: str
    job: ReviewJob
    work: Work
    # Warnings for the user about what is, or is not, being reviewed.
    notes: tuple[str, ...] = ()
    # They take over other records of this work, once the change is submitted.
    joins: tuple[Command, ...] = ()

    @property
    def topic(self) -> str:
        return self.journal.topic


def commit_of(repository: Repository, ref: str) -> str:
    if commit := repository.resolve(ref):
        return commit
    if ref == "HEAD":
        raise UsageError(
            "This repository has no commit yet. Make one (past a hook, with "
            "`git commit --no-verify`), then review what follows it."
        )
    raise UsageError(
        f"The base {ref} is not a branch, tag or commit here. Check `git branch --all`, "
        "or fetch it: a shallow or single-branch clone may lack it."
    )


def trusted_base_for(
    repository: Repository, base: str | None, environ: Mapping[str, str], config: Path | None
) -> tuple[str, TrustedBase]:
    name = _default_base(repository) if base is None else base
    return name, read_trusted_base(Tree(repository, commit_of(repository, name)), environ, config)


def _default_base(repository: Repository) -> str:
    """The default branch as it was pushed. Merging an approved plan needs no push to count."""
    pushed = history.default_branch(repository)
    local = _local_branch_of(repository, pushed)
    if local and local != repository.current_branch():
        tips = commit_of(repository, pushed), commit_of(repository, f"refs/heads/{local}")
        if adds_only_approved_plans(repository, *tips):
            return history.short_name(repository, f"refs/heads/{local}")
    return pushed


def _local_branch_of(repository: Repository, base: str) -> str | None:
    """`main` for `origin/main`, if there is such a branch."""
    name = base.removeprefix("refs/remotes/").partition("/")[2]
    is_remote = name and repository.resolve(f"refs/remotes/{base.removeprefix('refs/remotes/')}")
    return name if is_remote and repository.resolve(f"refs/heads/{name}") else None


def branch_topic(repository: Repository, work: Work = "committed") -> str:
    """Uncommitted work gets a topic for each commit that it builds on."""
    branch, head = repository.current_branch(), commit_of(repository, "HEAD")
    if work != "committed":
        return topic_id(work, head[:12])
    return topic_id("branch", branch) if branch else topic_id("commit", head[:12])


def _named_topic(journal_of: Callable[[str], Journal], name: str) -> str:
    """A name that cannot be a review's id is taken for a branch's, as `find_topic` does."""
    if not name.strip() or name.endswith(("-", "/")):
        raise UsageError(
            f"--topic {name!r} is not a whole name, such as mr-12. If it comes from a variable, "
            "check that this job sets it."
        )
    if is_topic_id(name) and not _RESERVED.fullmatch(name):
        state = journal_of(name).read()
        if not state.events or state.kind in (TopicKind.REVIEW, TopicKind.PLAN_CHOICE):
            return name
    return topic_id("branch", name)


def local_change(
    repository: Repository,
    environ: Mapping[str, str],
    *,
    base: str | None = None,
    config: Path | None = None,
    work: Work = "committed",
    plan: str | None = None,
    may_drop_plan: bool = True,
    folder: Path | None = None,
    store: Store | None = None,
    topic: str | None = None,
    description: str = "",
) -> LocalChange:
    """Work that is not committed is compared with HEAD, unless a base is named."""
    commit, store = commit_of(repository, "HEAD"), store or Store(repository)
    if is_shared := isinstance(store, SharedStore):
        _refuse_unsharable_work(repository, work, topic)
    if work == "committed":
        _refuse_push_of_other_work(repository, environ, commit)
    against_head = work != "committed" and base is None
    against, trusted = trusted_base_for(
        repository, _default_or_head(repository) if against_head else base, environ, config
    )
    trusted = replace(trusted, folder=folder or trusted.folder)
    if is_shared:
        shared.refuse_unfit_config(trusted)
    no_dismissals = is_shared and shared.restricts_dismissals(trusted)
    make_commit = {"staged": snapshot.staged, "uncommitted": snapshot.uncommitted}.get(work)
    head = make_commit(repository) if make_commit else commit
    start, notes = None, []
    if against_head:
        start, against = commit_of(repository, f"{head}^"), "HEAD"
        if start != commit:
            against = "git's own result of the merge"
        elif merge_heads(repository):
            notes.append("Before git 2.39, all that a merge brings in is reviewed with it.")
    elif base is None:
        notes += _unpushed_notes(trusted.base, against, commit)
        if environ.get("PRE_COMMIT_REMOTE_NAME"):
            start = history.first_commit_if_unpushed(repository, commit)
        if start:
            against = start
            notes.append("No remote has any of this history, so all since its start is reviewed.")

    journal_of = cache(partial(Journal, store))
    named = None if topic is None else _named_topic(journal_of, topic)
    own = named or branch_topic(repository)
    topic = named or branch_topic(repository, work if against_head else "committed")
    colliding = [] if named else follow_renames(journal_of(own))
    request = local_request(
        trusted.base,
        commit,
        plan,
        branch=journal_of(own).read(),
        work=journal_of(topic).read() if topic != own else None,
        is_default_base=base is None,
        may_drop=may_drop_plan and not no_dismissals,
        description=description,
    )
    messages = repository.commit_messages(trusted.base.commit, commit)
    description = "\n\n".join(filter(None, (description.strip(), messages)))
    job = prepare_review(trusted, head, description, base=start, request=request)
    if no_dismissals:
        job = replace(job, submission=replace(job.submission, no_dismissals=True))
    if is_plan(job.change) and len(job.change.files) == 1 and not (against_head or named):
        # Whoever wrote it, and on whatever branch, a plan has one record.
        topic = plan_topic(plan_name(next(iter(job.change.files))) or "")
    notes += [
        f"On a pull request, {', '.join(rule.paths)} also needs the approval of "
        f"{' or '.join(rule.approvers)}."
        for rule, _ in job.rules
        if rule.approvers
    ]
    joins: list[Command] = []
    for former in colliding if topic == own and job.change.files else ():
        joins.append(JoinRecord(former.replay(), former.key, partial(relocate, job.change)))
        notes.append(f"This branch was renamed, so the findings of {former.topic} are joined.")
    if not is_shared and store.tip():
        commits = [commit]
        if not against_head:
            commits += repository.commits_and_parents(start or trusted.base.commit, commit)
            # An amend or a rebase takes the commits that a hook saw out of the history.
            commits += branch_reflog(repository).commits
        joins += hook_dismissals(store, topic, job.change, list(dict.fromkeys(commits)))
    notes += job.plan_notes
    return LocalChange(journal_of(topic), against, job, work, tuple(notes), tuple(joins))


def _refuse_unsharable_work(repository: Repository, work: Work, topic: str | None) -> None:
    if work != "committed":
        raise UsageError(
            f"Other clones cannot see {work} work. Commit it, or leave out --log-remote."
        )
    if topic is None and repository.current_branch() is None:
        raise UsageError(
            "No branch is checked out, so each push would start a new record. With --log-remote, "
            "name the record, as in --topic mr-12."
        )


def _unpushed_notes(base: Tree, against: str, head: str) -> list[str]:
    repository = base.repository
    local = _local_branch_of(repository, against)
    if local is None or local == repository.current_branch():
        return []
    tip = commit_of(repository, f"refs/heads/{local}")
    shared = None if tip == base.commit else repository.query("merge-base", tip, head)
    if shared is None or history.is_ancestor(repository, shared, base.commit):
        return []
    return [
        f"{local} has commits that {against} lacks, so they are part of this change. "
        f"To leave them out, push {local} or give --base {local}."
    ]


def _refuse_push_of_other_work(
    repository: Repository, environ: Mapping[str, str], commit: str
) -> None:
    """As pre-commit's hook, a verdict on this checkout would let any other branch through."""
    pushed = environ.get("PRE_COMMIT_LOCAL_BRANCH")
    if pushed and repository.resolve(pushed) != commit:
        raise UsageError(
            f"You are pushing {pushed.removeprefix('refs/heads/')}, but the review is of what is "
            "checked out. Switch to it and push again."
        )


def _default_or_head(repository: Repository) -> str:
    try:
        return _default_base(repository)
    except UsageError:
        return "HEAD"


def topic_to_edit(store: Store, name: str | None, command: str, environ: Mapping[str, str]) -> str:
    """A local review's topic, from its id or branch. For a pull request, `command` is advised."""
    if not name:
        return latest_topic(store)
    stores = [store] if isinstance(store, SharedStore) else with_project_store(store, environ)
    with suppress(NoSuchTopic):
        return find_topic(named_record(name, stores), [store], only_reviews=True).topic
    if isinstance(store, SharedStore):
        raise UsageError(
            f"There is no review of {name[:200]} in the shared log. `roundtable-bot log` with the "
            "same --log-remote lists its topics. A host's log takes only `/roundtable` comments."
        )
    if pull := re.fullmatch(r"(?:pr-|#)?(\d{1,9})", name, re.IGNORECASE):
        known = any(Journal(fetched, f"pr-{pull[1]}").refresh().events for fetched in stores[1:])
        raise UsageError(
            f"The log of pr-{pull[1]} is on GitHub, and a clone cannot change it. Someone with "
            f"write access can comment `/roundtable {command}` on "
            f"pull request #{pull[1]}. To read it here, run {'' if known else '`git fetch`, then '}"
            f"`roundtable-bot explain pr-{pull[1]}`."
        )
    raise UsageError(
        f"There is no review of {name[:200]} in the local log. `roundtable-bot log` lists the "
        "topics; to review a branch, switch to it and run `roundtable-bot local`. For a log "
        "that CI shares, give --log-remote."
    )


def latest_topic(store: Store) -> str:
    """The topic of the last review of this branch, committed or not."""
    works: tuple[Work, ...] = ("committed", "staged", "uncommitted")
    states = [Journal(store, branch_topic(store.repository, work)).read() for work in works]
    head = Tree(store.repository, commit_of(store.repository, "HEAD"))
    for name in plans_in(head):
        plan = Journal(store, plan_topic(name)).read()
        if (submitted := plan[Review].submission) and submitted.head == head.commit:
            states.append(plan)
    former = list(former_records(Journal(store, states[0].topic)))
    # Until the next review, what the new name has on record is not this branch's last one.
    latest = last_of(states[1:] if former else states, former)
    if not latest.events:
        raise UsageError(
            "This branch has not been reviewed. Run `roundtable-bot local` first, "
            "or name a topic that `roundtable-bot log` lists. If it was reviewed with "
            "--log-remote, give that here too."
        )
    return latest.topic
