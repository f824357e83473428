"""Each case as commits in the state folder, ready for review."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from roundtable_bot.change.commits import commit_files
from roundtable_bot.change.filenames import quoted
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.section import KeyProblem
from roundtable_bot.core.text import digest
from roundtable_bot.errors import UsageError
from roundtable_bot.evaluation.case import Case
from roundtable_bot.evaluation.commits import CaseCommits, copy_commits
from roundtable_bot.evaluation.files import CaseFile
from roundtable_bot.evaluation.panel import EvalPanel
from roundtable_bot.log.store import COMMITTER
from roundtable_bot.reviews.job import ReviewJob, prepare_review
from roundtable_bot.reviews.plan_files import name_meant, plans_in
from roundtable_bot.reviews.plan_lines import names_in
from roundtable_bot.reviews.plan_selection import PlanRequest
from roundtable_bot.runner.trusted import TrustedBase


@dataclass(frozen=True, slots=True)
class CaseReview:
    file: CaseFile
    topic: str
    job: ReviewJob
    # When the head was committed, in UTC. Empty for a case that holds its own files.
    date: str


@contextmanager
def prepared_cases(
    eval_panel: EvalPanel, files: Sequence[CaseFile], state: Path
) -> Iterator[list[CaseReview]]:
    """Oldest first. Only a case's change and description go in, not its name, label or defects."""
    with ExitStack() as stack:
        # It lasts, because whoever answers for a relay seat reads it after the run.
        scratch = stack.enter_context(closing(Repository.create_bare(state / "files.git")))
        script = b"".join(_import_script(eval_panel, f) for f in files if not f.case.repository)
        ids = iter(scratch.git("fast-import", "--quiet", stdin=script).decode().split())
        case_reviews, identity, seen = [], eval_panel.identity, Counter[str]()
        for file in files:
            try:
                if file.case.repository:
                    commits = _copied_commits(file, state)
                    stack.callback(commits.repository.close)
                    job, date = _job_from_commits(eval_panel, file.case, commits), _date(commits)
                    ready = replace(file, case=_with_defects_files(file.case, job))
                    # A large run could not keep a git process open for each case.
                    commits.repository.close()
                    shown = digest(identity, commits.base, commits.head, job.description)
                else:
                    base, head = Tree(scratch, next(ids)), next(ids)
                    job, date, ready = _job(eval_panel, base, head, file.case.description), "", file
                    shown = digest(identity, head, job.description)
            except (UsageError, KeyProblem) as error:
                raise UsageError(f"{file.path}: {error}") from None
            # A topic of its own for each panel and change, so that no finding carries over.
            seen[shown] += 1
            case_reviews.append(CaseReview(ready, f"eval-{digest(shown, seen[shown])}", job, date))
        yield sorted(case_reviews, key=lambda case_review: case_review.date)


def _job(eval_panel: EvalPanel, base: Tree, head: str, description: str) -> ReviewJob:
    trusted = TrustedBase(
        base, eval_panel.config, eval_panel.environ, Path.cwd(), eval_panel.config_tree
    )
    # A `Plan:` line that names no plan is ignored, since nobody is there to correct it.
    known = plans_in(base)
    named = [name for name in names_in(description) if name_meant(name, known) in known]
    job = prepare_review(trusted, head, description, request=PlanRequest(named))
    if not job.pieces:
        raise UsageError("the case changes no text file. Change one.")
    return job


def _copied_commits(file: CaseFile, state: Path) -> CaseCommits:
    case = file.case
    assert case.repository and case.base and case.head
    source = file.path.parent / Path(case.repository).expanduser()
    return copy_commits(source, case.base, case.head, state / "commits")


def _job_from_commits(eval_panel: EvalPanel, case: Case, commits: CaseCommits) -> ReviewJob:
    repository, base = commits.repository, Tree(commits.repository, commits.base)
    if absent := eval_panel.context_for(base.entries):
        base = Tree(repository, commit_files(repository, base.commit, absent, "Update"))
    described = "description" in case.model_fields_set
    text = case.description if described else repository.commit_messages(commits.base, commits.head)
    return _job(eval_panel, base, commits.head, text)


def _with_defects_files(case: Case, job: ReviewJob) -> Case:
    """The case with the text of the files that its defects lie in, which matching reads."""
    paths = {at.path for defect in (*case.defects, *case.tolerated) for at in defect.at}
    before = {path: text for path in paths if (text := job.change.before.text(path)) is not None}
    after = {path: job.change.after.text(path) for path in paths}
    filled = case.model_copy(update={"before": before, "after": after})
    filled.check_places()
    return filled


def _date(commits: CaseCommits) -> str:
    seconds = commits.repository.git("rev-list", "--timestamp", "-1", commits.head, "--").split()[0]
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()


def _import_script(eval_panel: EvalPanel, file: CaseFile) -> bytes:
    """For `git fast-import`. With a fixed date, a case has the same commits in every run."""
    script, context = [b"reset refs/heads/main\n"], eval_panel.context_for(file.case.before)
    for files in (file.case.before, file.case.head_files):
        header = f"commit refs/heads/main\nmark :1\ncommitter {COMMITTER} 1700000000 +0000\n"
        script.append(f"{header}data 7\nUpdate\n\ndeleteall\n".encode())
        texts = {path: text.encode(errors="replace") for path, text in files.items()}
        for path, data in {**context, **texts}.items():
            mode = "100755" if data.startswith(b"#!/") else "100644"
            script += [f"M {mode} inline {quoted(path)}\ndata {len(data)}\n".encode(), data, b"\n"]
        script.append(b"\nget-mark :1\n")
    # No branch is left, so none leads from one case to another.
    return b"".join([*script, b"reset refs/heads/main\n"])
