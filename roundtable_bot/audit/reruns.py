"""`verify --rerun`: runs a log's proofs again, and compares the results with those it records."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from roundtable_bot.audit.verification import commit_named
from roundtable_bot.change.history import default_branch
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.load import read_config
from roundtable_bot.config.model import Config
from roundtable_bot.core.review.joining import RecordJoined
from roundtable_bot.core.review.proofs import Outcome, ProofFile
from roundtable_bot.core.review.proving import ProofAttempted, ProofRerun
from roundtable_bot.core.state import State
from roundtable_bot.errors import UsageError
from roundtable_bot.log.codec import Line
from roundtable_bot.log.local import readable_stores
from roundtable_bot.log.reader import Observer, snapshots
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.proof_report import HOW_TO_TURN_ON, RESULTS
from roundtable_bot.runner.trusted import config_in
from roundtable_bot.sandbox.runner import ProofRunner, SetupFailed


@dataclass(frozen=True, slots=True)
class Rerun:
    topic: str
    finding: str
    path: str
    commit: str
    recorded: Outcome
    # None if it could not be run.
    outcome: Outcome | None
    output: str

    @property
    def agrees(self) -> bool:
        return self.outcome == self.recorded

    @property
    def text(self) -> str:
        subject = f"{self.topic} {self.finding}: {self.path}"
        if self.outcome is None:
            return f"{subject} was not run on {self.commit[:12]}. {self.output}"
        log = "as recorded" if self.agrees else f"but by the log it {RESULTS[self.recorded]}"
        return f"{subject} {RESULTS[self.outcome]} on {self.commit[:12]}, {log}."


def rerun_proofs(
    folder: Path,
    only: str | None,
    config_file: Path | None,
    environ: Mapping[str, str],
    remote: str | None = None,
) -> Iterator[Rerun]:
    """The commands come from the config, never from the log. Raises NoSandbox."""
    stores = readable_stores(folder, remote)
    store = Store(stores[0].repository)
    config = (read_config(config_file) if config_file else _default_config(store)).prove
    if config is None:
        raise UsageError(f"{HOW_TO_TURN_ON} Or name a config that has it, with --config.")
    for snapshot in snapshots(stores, only):
        for topic in snapshot.topics:
            recorded = _RecordedRuns()
            snapshot.topic(topic).replay(recorded)
            with closing(ProofRunner(config, environ, store, topic)) as runner:
                for finding, file, commit, outcome in recorded.runs:
                    result = _run(runner, store, commit, file)
                    yield Rerun(topic, finding, file.path, commit, outcome, *result)


def _default_config(store: Store) -> Config:
    repository = store.repository
    return config_in(Tree(repository, commit_named(repository, default_branch(repository))))


def _run(
    runner: ProofRunner, store: Store, commit: str, file: ProofFile
) -> tuple[Outcome | None, str]:
    if store.repository.resolve(commit) != commit:
        return None, "That commit is not here: fetch it."
    try:
        run = runner.run(Tree(store.repository, commit), file)
    except SetupFailed as error:
        return None, str(error)
    return run.outcome, run.output


class _RecordedRuns(Observer):
    """The runs that proved a finding, and the later ones that passed or failed."""

    def __init__(self) -> None:
        self.runs: list[tuple[str, ProofFile, str, Outcome]] = []
        self._tests: dict[str, ProofFile] = {}

    def before(self, state: State, line: Line) -> None:
        match line.event:
            case ProofAttempted(name, attempt) if attempt.proves and attempt.test:
                self._tests[name] = attempt.test
                self.runs.append((name, attempt.test, attempt.head, "failed"))
                if attempt.control and attempt.control_on_head:
                    self.runs.append((name, attempt.control, attempt.head, "passed"))
                else:
                    self.runs.append((name, attempt.test, attempt.base, "passed"))
            case RecordJoined(findings=findings):
                self._tests |= {f.id: f.proof.test for f in findings if f.proof and f.proof.test}
            case ProofRerun(name, head, run) if run.outcome in ("passed", "failed"):
                self.runs.append((name, self._tests[name], head, run.outcome))
