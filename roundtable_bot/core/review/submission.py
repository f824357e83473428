"""The submission: the change, panels, checks and plan of a review.

The log stores all of it, so a verdict can be checked without the config.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from roundtable_bot.core.quorum import Quorum, needed
from roundtable_bot.core.reports import Severity, rank
from roundtable_bot.core.state import OMIT_IF_DEFAULT
from roundtable_bot.core.text import Name, digest

PLANNING = "planning"
IMPLEMENTATION = "implementation"
# How the key of a report about an acceptance criterion starts.
CRITERION = "criterion-"


@dataclass(frozen=True, slots=True)
class Reviewer:
    name: Name
    model: str
    # A command seat is promised whole patches, so it reads all of a file in one call.
    whole_files: bool = False
    # There is no approval without it.
    required: bool = False


@dataclass(frozen=True, slots=True)
class Panel:
    phase: Name
    reviewers: tuple[Reviewer, ...]
    quorum: Quorum

    @property
    def names(self) -> list[str]:
        return [reviewer.name for reviewer in self.reviewers]


@dataclass(frozen=True, slots=True)
class CheckInput:
    name: Name
    digest: Name = ""
    # The commit that an outside scanner read. None if the check reads the change itself.
    scanned: Name | None = None


@dataclass(frozen=True, slots=True)
class ChangedFile:
    path: Name
    digest: Name
    status: Literal["readable", "ignored", "binary"]
    # The size of each piece that its patch is cut into. Empty unless it is readable.
    pieces: tuple[int, ...] = ()
    note: str | None = None
    # The first and last line of the head that each piece shows.
    spans: tuple[tuple[int, int], ...] = ()
    # It has a line longer than a batch, so even a command seat reads it piece by piece.
    long_line: bool = field(default=False, metadata=OMIT_IF_DEFAULT)
    # A digest of the summary that reviewers get in place of the patch, if they do.
    summary: Name = field(default="", metadata=OMIT_IF_DEFAULT)

    @property
    def version(self) -> str:
        """What a reading of it counts for: the real patch, and the form in which it was shown."""
        return self.digest + self.summary

    @property
    def piece_ids(self) -> list[str]:
        return [f"{index}:{self.path}" for index in range(len(self.pieces))]


def split_piece_id(piece: str) -> tuple[str, int]:
    index, _, path = piece.partition(":")
    return path, int(index)


@dataclass(frozen=True, slots=True)
class Guideline:
    path: Name
    # It applies to the files below this folder. Empty for the whole repository.
    folder: Name
    # Of its whole text, even if a prompt shows only `size` characters of it.
    digest: Name
    size: int
    cut: bool = False
    # If it names the files that it applies to: those of them that are in the change.
    files: tuple[Name, ...] = field(default=(), metadata=OMIT_IF_DEFAULT)


@dataclass(frozen=True, slots=True)
class PathPolicy:
    """What one of the config's `rules` asks for, and the changed files that it matches."""

    paths: tuple[Name, ...]
    block_on: Severity | None = None
    quorum: Quorum | None = None


@dataclass(frozen=True, slots=True)
class ApproverRule:
    """A rule of the config that matches the change, and the people of whom one must approve."""

    patterns: tuple[str, ...]
    people: tuple[Name, ...]


@dataclass(frozen=True, slots=True)
class PlanRef:
    name: Name
    digest: Name
    criteria: tuple[str, ...] = ()
    # A digest of each criterion as it was written. The log may mask a secret in its text.
    digests: tuple[Name, ...] = ()

    def key(self, number: int) -> str:
        """Identifies a criterion by its text, since a revised plan may renumber it."""
        known = self.digests[number - 1] if self.digests else digest(self.criteria[number - 1])
        return CRITERION + known


@dataclass(frozen=True, slots=True)
class Prover:
    seat: Name
    # A digest of the config's `prove`.
    config: Name
    # The change is from a fork, so its code runs only on a maintainer's command.
    needs_command: bool = False


@dataclass(frozen=True)
class Submission:
    base: Name
    head: Name
    diff: Name
    config: Name
    files: tuple[ChangedFile, ...]
    # One for each phase that must approve, in order.
    panels: tuple[Panel, ...]
    block_on: Severity
    batch_size: int
    moderator: str | None = None
    checks: tuple[CheckInput, ...] = ()
    plan: PlanRef | None = None
    # Why no turn may be taken yet: an unreleased breakpoint.
    waiting: str | None = None
    # The log format whose rules it is reviewed under, so that an old log keeps its verdicts.
    format: int = 1
    # The variables that hold the seats' keys, so that a later writer can mask their values.
    key_variables: tuple[str, ...] = ()
    guidelines: tuple[Guideline, ...] = ()
    # The topic's plan, if it is set aside because the base branch does not have it.
    missing_plan: Name | None = None
    # It changes only what is shown, so no verdict is bound to it.
    comment_on: Severity = field(default="medium", metadata=OMIT_IF_DEFAULT)
    policies: tuple[PathPolicy, ...] = field(default=(), metadata=OMIT_IF_DEFAULT)
    # People are no part of `binding`, since naming others changes nothing that a seat was asked.
    approvers: tuple[ApproverRule, ...] = field(default=(), metadata=OMIT_IF_DEFAULT)
    stand_ins: tuple[Name, ...] = field(default=(), metadata=OMIT_IF_DEFAULT)
    # It was merged past the gate, and this review comes afterwards.
    after_merge: bool = field(default=False, metadata=OMIT_IF_DEFAULT)
    # None unless the config has `prove`.
    prover: Prover | None = field(default=None, metadata=OMIT_IF_DEFAULT)
    # The config says who may dismiss, and this log cannot tell who asks.
    no_dismissals: bool = field(default=False, metadata=OMIT_IF_DEFAULT)

    @cached_property
    def readable(self) -> dict[str, ChangedFile]:
        return {file.path: file for file in self.files if file.status == "readable"}

    @cached_property
    def terms(self) -> str:
        """A digest of the config, panels and plan: what a reading depends on beside the patches."""
        panels = [(p.phase, p.quorum, p.names) for p in self.panels]
        return digest(self.config, panels, self.block_on, self.plan and self.plan.digest)

    @cached_property
    def binding(self) -> str:
        """A digest of all that a verdict depends on. A clean rebase does not change it."""
        guidelines = sorted({(each.folder, each.digest, *each.files) for each in self.guidelines})
        files = [(file.path, file.version, file.status, len(file.pieces)) for file in self.files]
        policies = [(each.paths, each.block_on, each.quorum) for each in self.policies]
        return digest(self.diff, files, self.terms, self.waiting is None, *guidelines, *policies)

    @cached_property
    def _policies_by_path(self) -> dict[str | None, list[PathPolicy]]:
        by_path: dict[str | None, list[PathPolicy]] = {file.path: [] for file in self.files}
        for policy in self.policies:
            for path in policy.paths:
                by_path.setdefault(path, []).append(policy)
        return by_path

    def _policies_for(self, path: str | None) -> Sequence[PathPolicy]:
        """What is about no changed file is about the whole change, so all of them apply."""
        return self.policies and self._policies_by_path.get(path, self.policies)

    def block_on_for(self, path: str | None) -> Severity:
        """The lowest severity that blocks in a file, or in any part of the change."""
        if not self.policies:
            return self.block_on
        asked = (policy.block_on for policy in self._policies_for(path) if policy.block_on)
        return min((self.block_on, *asked), key=rank)

    def can_block(self, severity: Severity, path: str | None) -> bool:
        return rank(severity) >= rank(self.block_on_for(path))

    def quorum_for(self, panel: Panel, path: str | None) -> Quorum:
        """The strictest quorum for a file, or for any part of the change."""
        seats, quorum = len(panel.reviewers), panel.quorum
        for policy in self._policies_for(path):
            if policy.quorum and needed(policy.quorum, seats) > needed(quorum, seats):
                # A rule's number may have been meant for another phase's larger panel.
                quorum = "all" if needed(policy.quorum, seats) > seats else policy.quorum
        return quorum

    @cached_property
    def _guidelines_by_scope(self) -> dict[str, list[Guideline]]:
        """By file, or by folder with a slash at its end."""
        by_scope: dict[str, list[Guideline]] = {}
        for guideline in self.guidelines:
            for scope in guideline.files or (f"{guideline.folder}/",):
                by_scope.setdefault(scope, []).append(guideline)
        return by_scope

    def guidelines_for(self, path: str) -> list[Guideline]:
        """Those that apply to a file, from the top folder down."""
        if not self.guidelines:
            return []
        names = path.split("/")
        scopes = (*("/".join(names[:depth]) + "/" for depth in range(len(names))), path)
        return [each for scope in scopes for each in self._guidelines_by_scope.get(scope, ())]

    @cached_property
    def piece_ids(self) -> tuple[str, ...]:
        return tuple(piece for file in self.readable.values() for piece in file.piece_ids)

    @cached_property
    def criterion_keys(self) -> set[str]:
        plan = self.plan
        return {plan.key(number + 1) for number in range(len(plan.criteria))} if plan else set()

    def is_same(self, other: "Submission") -> bool:
        return (self.binding, self.base, self.head) == (other.binding, other.base, other.head)

    def panel(self, phase: str) -> Panel:
        """A phase that was removed from the config falls back to the first phase's panel."""
        for panel in self.panels:
            if panel.phase == phase:
                return panel
        return self.panels[0]

    @cached_property
    def scan_key(self) -> str:
        """Like `check_key`, but the same for every scan file of this change."""
        return digest(self.base, self.head, self.terms)

    @cached_property
    def run_key(self) -> str:
        """What the runs of a proof depend on."""
        return digest(self.base, self.head, self.prover and self.prover.config)

    def scan_counts(self, check: CheckInput) -> bool:
        """An outside scanner's result counts only for the commit that it scanned."""
        return check.scanned in (None, self.head)

    def check_key(self, check: CheckInput) -> str:
        # A check reads whole files, so it runs again after a rebase. That costs nothing.
        scanned = [] if self.scan_counts(check) else [check.scanned]
        return digest(self.base, self.head, self.terms, check.name, check.digest, *scanned)
