"""Has the planner write a patch for open findings. Only a proof ever runs it, in the sandbox."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from roundtable_bot.change.commits import temporary_index
from roundtable_bot.change.diff import read_change
from roundtable_bot.change.model import Change
from roundtable_bot.change.repository import GitFailed
from roundtable_bot.change.tree import Tree
from roundtable_bot.core.drafts import Drafted, DraftRequested
from roundtable_bot.core.reports import Place
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Task
from roundtable_bot.core.text import digest, shortened
from roundtable_bot.errors import Refused
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.masking import MASK
from roundtable_bot.plans.drafts import PlannerFailed, draft, findings_json, planner_of
from roundtable_bot.plans.fix_proofs import ProofCheck, check_proofs
from roundtable_bot.render import render
from roundtable_bot.reviews.job import ReviewJob, prepare_review
from roundtable_bot.reviews.prompts import Prompts
from roundtable_bot.reviews.report import ReviewFinding, ReviewReport
from roundtable_bot.runner.redaction import learn_trusted_base
from roundtable_bot.runner.run import Run
from roundtable_bot.seats.base import Request
from roundtable_bot.seats.reply_model import ReplyModel, Text, strict_schema

FIX_BRANCH = "roundtable/fix/"
LONGEST_PATCH = 500_000
MOST_FINDINGS = 100
# While a proof still fails with the patch.
MOST_DRAFTS = 2

_PROTECTED_FOLDERS = (
    ".github/workflows/",
    ".github/actions/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".gitlab/",
    ".gitlab-ci.yml/",
    "templates/roundtable.yml/",
    ".roundtable/",
)
# When it recounts, git takes the next file's header for a removed line unless `diff` comes first.
_NEXT_FILE = re.compile(r"(?m)^((?:[-+ \\].*)?\n)(?=--- .*\n\+\+\+ .*\n@@ )")


class FixReply(ReplyModel):
    summary: Text = ""
    patch: str


@dataclass(frozen=True, slots=True)
class Fix:
    # From the reviewed head to one new commit on top of it.
    change: Change
    summary: str
    findings: tuple[str, ...]
    proofs: tuple[ProofCheck, ...] = ()

    @property
    def commit(self) -> str:
        return self.change.after.commit

    @property
    def proofs_left(self) -> int:
        return sum(check.still_holds for check in self.proofs)


def findings_to_fix(report: ReviewReport, named: Sequence[str] = ()) -> list[ReviewFinding]:
    """The blocking findings, or the named ones, which may also be advisory."""
    if not named:
        return report.blockers[:MOST_FINDINGS]
    open_findings = {f.id: f for f in report.findings if f.blocks or f.status == "advisory"}
    wanted = dict.fromkeys(name.strip().upper() for name in named)
    if unknown := [name for name in wanted if name not in open_findings]:
        raise Refused(
            f"{shortened(unknown[0], 20)} is not a standing finding. "
            f"Those that stand: {', '.join(open_findings) or 'none'}."
        )
    return [open_findings[name] for name in wanted]


def write_fix(
    store: Store,
    topic: str,
    job: ReviewJob,
    run: Run,
    findings: list[ReviewFinding],
    command_id: str = "",
    guidance: str = "",
    review: Review | None = None,
) -> Fix:
    """`job` is the change that was reviewed. No branch is moved. Repeating the call is free.

    Drafts are stored in `topic`. Give the `review` if that is another record.
    """
    fix, journal = None, Journal(store, topic)
    drafts: list[Fix] = []
    review = review or journal.read()[Review]
    for _ in range(MOST_DRAFTS):
        fix = _draft_fix(store, topic, job, run, findings, command_id, guidance, fix)
        proofs = check_proofs(journal, review, job.trusted, fix.change.after, fix.findings)
        fix = replace(fix, proofs=proofs)
        if not fix.proofs_left:
            return fix
        drafts.append(fix)
    fix = min(reversed(drafts), key=lambda each: each.proofs_left)
    if fix.proofs_left == len(findings):
        raise PlannerFailed(
            f"The planner wrote {MOST_DRAFTS} patches, and neither is offered. "
            f"{' '.join(check.text for check in fix.proofs)} Ask again with guidance."
        )
    return fix


def _draft_fix(
    store: Store,
    topic: str,
    job: ReviewJob,
    run: Run,
    findings: list[ReviewFinding],
    command_id: str,
    guidance: str,
    earlier: Fix | None,
) -> Fix:
    trusted, head = job.trusted, job.change.after
    ids = tuple(finding.id for finding in findings)
    again = ["again"] if earlier else []
    requested = DraftRequested(
        digest("fix", head.commit, ids, trusted.config.fingerprint, command_id, guidance, *again),
        "fix",
        planner_of(trusted).name,
        1,
        guidance=guidance,
        findings=ids,
    )
    learn_trusted_base(store.masker, trusted, job.change)

    def commit(patch: str, summary: str) -> Change:
        change = _apply_patch(head, patch, store.masker.mask(f"Fix {', '.join(ids)}\n\n{summary}"))
        _refuse_forbidden(change, trusted.config_path)
        return change

    def parse(reply: dict[str, Any]) -> Drafted:
        fix = FixReply.read(reply)
        if not 0 < len(fix.patch.strip()) <= LONGEST_PATCH:
            raise ValueError(f"`patch` must be a unified diff of 1 to {LONGEST_PATCH:,} characters")
        return Drafted(
            requested.id, fix.patch, fix.summary, commit(fix.patch, fix.summary).after.commit
        )

    prompts = Prompts(job)
    places = [Place(finding.path, finding.line, finding.end_line) for finding in findings]
    pieces = prompts.pieces_near(places)
    fields = {"files": prompts.files(pieces), "findings": findings_json(findings)}
    checks = earlier.proofs if earlier else ()
    failing = {
        check.finding: check.run.output for check in checks if check.run and check.still_holds
    }
    instruction = render(
        "planner/fix.md",
        findings=fields["findings"],
        excerpts=list(map(prompts.excerpt, places)),
        delimiter=digest(prompts.delimiter, fields["findings"], failing)[:16],
        earlier_patch="".join(f.patch for f in earlier.change.files.values()) if earlier else "",
        failing=failing,
        guidance=guidance,
    )
    rules = render("planner/rules.md", language=trusted.config.language)
    material, schema = prompts.material(pieces), strict_schema(FixReply)
    request = Request(Task.FIX, 1, rules, material, instruction, schema, parse, fields, head)
    written = draft(Journal(store, topic), trusted, run, requested, request)

    if made := head.repository.resolve(written.commit or ""):
        return Fix(read_change(head.repository, head.commit, made), written.summary, ids)
    if MASK in written.text:
        raise PlannerFailed(
            "The stored fix holds a secret, which the log hides. Ask for a new one."
        )
    return Fix(commit(written.text, written.summary), written.summary, ids)


def fix_job(job: ReviewJob, fix: Fix, findings: list[ReviewFinding]) -> ReviewJob:
    """The fix as a change to the reviewed branch. It needs no plan: that branch's review does."""
    config = job.trusted.config.model_copy(update={"require_plan": ()})
    description = render("planner/fix-description.md", fix=fix, findings=findings)
    trusted = replace(job.trusted, config=config)
    return prepare_review(trusted, fix.commit, description, base=fix.change.before.commit)


def _apply_patch(head: Tree, patch: str, message: str) -> Change:
    repository = head.repository
    # Models miscount lines and trim blank ones; git still insists that the context matches.
    flags = ("--cached", "--recount", "--ignore-whitespace", "--whitespace=nowarn")
    data = _NEXT_FILE.sub("\\1diff -u\n", patch.rstrip("\n") + "\n").encode(errors="replace")
    with temporary_index(repository, head.commit) as index:
        try:
            index.git("apply", *flags, "-", stdin=data)
        except GitFailed as failure:
            raise ValueError(f"the patch does not apply: {failure.stderr}") from None
        commit = index.commit([head.commit], message)
    return read_change(repository, head.commit, commit)


def _refuse_forbidden(change: Change, config_path: str) -> None:
    if not change.files:
        raise ValueError("the patch changes nothing")
    for file in change.files.values():
        for path in file.paths:
            if f"{path.lower()}/".startswith(_PROTECTED_FOLDERS) or path == config_path:
                raise ValueError(f"a fix may not touch {path}")
        if file.content != "text":
            raise ValueError(f"a fix may change only text files, and {file.path} is not one")
