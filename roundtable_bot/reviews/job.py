"""Reads a change and its config into a ReviewJob: pieces, checks, plan and submission."""

from dataclasses import dataclass, field, replace
from typing import Literal

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.change.pieces import Piece, split_patch
from roundtable_bot.change.summaries.catalog import summarised
from roundtable_bot.checks.base import Check
from roundtable_bot.checks.catalog import configured_checks
from roundtable_bot.config.model import Config, Phase
from roundtable_bot.config.patterns import Patterns
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.review.submission import (
    ChangedFile,
    CheckInput,
    Guideline,
    Panel,
    Prover,
    Reviewer,
    Submission,
)
from roundtable_bot.core.state import FORMAT, Command
from roundtable_bot.core.text import digest
from roundtable_bot.reviews import plan_files
from roundtable_bot.reviews.background import Background
from roundtable_bot.reviews.builtin_check import builtin_checks
from roundtable_bot.reviews.cover_letter import CoverLetter
from roundtable_bot.reviews.guidelines import GuidelineText, read_guidelines
from roundtable_bot.reviews.path_rules import MatchedRule, matching_rules, policies_of
from roundtable_bot.reviews.plan_lines import names_in
from roundtable_bot.reviews.plan_selection import PlanRequest, resolve_plan
from roundtable_bot.runner.trusted import TrustedBase
from roundtable_bot.seats.environment import for_check
from roundtable_bot.seats.seating import all_seats, key_variables, model_name

FileStatus = Literal["readable", "ignored", "binary"]


@dataclass(frozen=True)
class ReviewJob:
    trusted: TrustedBase
    change: Change
    description: str
    plan: plan_files.Plan | None
    phases: dict[str, Phase]
    pieces: dict[str, list[Piece]]
    checks: dict[str, Check]
    submission: Submission
    guidelines: dict[Guideline, GuidelineText]
    rules: list[MatchedRule]
    # The choice of plan, to be stored with the submission, and notes on it for the user.
    plan_commands: tuple[Command, ...] = ()
    plan_notes: tuple[str, ...] = ()
    # The cover letter's file in `change`, if there is one.
    cover_path: str | None = None
    background: Background = field(default_factory=Background)

    def reviewer(self, phase: str, name: str) -> SeatConfig:
        seats = _seats(self.trusted.config, self.phases[phase])
        return next(seat for seat in seats if seat.name == name)


def prepare_review(
    trusted: TrustedBase,
    head: str,
    description: str = "",
    *,
    base: str | None = None,
    request: PlanRequest | None = None,
    cover: CoverLetter | None = None,
    from_fork: bool = False,
) -> ReviewJob:
    """Read the change from the merge base of `base`, by default the trusted base, to `head`."""
    config = trusted.config
    code = read_change(trusted.base.repository, base or trusted.base.commit, head)
    change, cover_path = cover.add_to(code) if cover else (code, None)
    planning = plan_files.is_plan(code) or bool(cover and cover.is_plan)
    request = request or PlanRequest(names_in(description), by="the caller")
    # A cover letter never needs a plan, but even with no code it does not shed the topic's.
    planned = change if request.kept.name and not code.files else code
    outcome = resolve_plan(trusted, planned, request)
    phases = (config.planning_phase,) if planning else config.code_phases

    ignored = Patterns(() if planning else config.ignore)
    statuses = {path: _status(file, ignored) for path, file in code.files.items()}
    if cover_path:
        statuses[cover_path] = "readable"
    read = [file for path, file in code.files.items() if statuses[path] == "readable"]
    shown = {file.path: summarised(code, file, config.batch_chars) for file in read}
    change = replace(change, files={**change.files, **shown})
    pieces = {
        path: split_patch(file, config.batch_chars)
        for path, file in change.files.items()
        if statuses[path] == "readable"
    }
    # The planner commits a plan and has it reviewed at once, so nobody could scan it in between.
    entries = [entry for entry in config.checks if isinstance(entry, str) or not planning]
    environ = for_check(trusted.environ, all_seats(config))
    checks = [
        *configured_checks(entries, trusted.folder, code, environ),
        *builtin_checks(trusted, code, outcome.plan),
    ]
    guidelines = read_guidelines(trusted.base, config.context_files, pieces) if pieces else {}
    rules = matching_rules(config.rules, code)
    submission = Submission(
        base=change.before.commit,
        head=code.after.commit,
        diff=change.digest,
        config=config.fingerprint,
        files=tuple(
            _changed_file(file, statuses[path], pieces.get(path, []), is_cover=path == cover_path)
            for path, file in change.files.items()
        ),
        panels=tuple(_panel(config, phase) for phase in phases),
        block_on=config.block_on,
        comment_on=config.comment_on,
        batch_size=config.batch_chars,
        moderator=config.moderator.name if config.moderator else None,
        checks=tuple(CheckInput(c.name, c.input_digest, c.scanned) for c in checks),
        plan=outcome.plan.ref if outcome.plan else None,
        waiting=outcome.waiting,
        missing_plan=outcome.missing,
        format=FORMAT,
        guidelines=tuple(guidelines),
        policies=policies_of(rules),
        prover=None if planning else _prover(config, from_fork),
        key_variables=key_variables(all_seats(config)),
    )
    return ReviewJob(
        trusted,
        change,
        description,
        outcome.plan,
        {phase.name: phase for phase in phases},
        pieces,
        {check.name: check for check in checks},
        submission,
        guidelines,
        rules,
        outcome.commands,
        outcome.notes,
        cover_path,
    )


def _status(file: FileChange, ignored: Patterns) -> FileStatus:
    # Moving a file into an ignored folder also removes it from where it was.
    if all(ignored.matches(path) for path in file.paths):
        return "ignored"
    # A binary file's hunks remove the text that was there before.
    return "binary" if file.content == "binary" and not file.hunks else "readable"


def _changed_file(
    file: FileChange, status: FileStatus, pieces: list[Piece], *, is_cover: bool
) -> ChangedFile:
    # Like the description, a cover letter is in every call and takes no room in a batch.
    sizes = tuple(0 if is_cover else piece.size for piece in pieces)
    spans = tuple((piece.first_line, piece.last_line) for piece in pieces)
    long_line = any(piece.splits_a_line for piece in pieces)
    summary = digest(file.summary) if file.summary else ""
    return ChangedFile(file.path, file.digest, status, sizes, file.note, spans, long_line, summary)


def _prover(config: Config, from_fork: bool) -> Prover | None:
    if not (config.prove and config.prover):
        return None
    terms = digest(config.prove.model_dump(mode="json", exclude_defaults=True))
    return Prover(config.prover.name, terms, needs_command=from_fork)


def _seats(config: Config, phase: Phase) -> tuple[SeatConfig, ...]:
    return phase.seats or config.seats or ()


def _panel(config: Config, phase: Phase) -> Panel:
    reviewers = (
        Reviewer(s.name, model_name(s), bool(s.command), required=s.required)
        for s in _seats(config, phase)
    )
    return Panel(phase.name, tuple(reviewers), phase.quorum or config.quorum)
