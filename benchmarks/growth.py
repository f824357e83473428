"""Ten times the input should cost at most ten times the time and the memory."""

from dataclasses import replace
from functools import partial

from benchmarks import samples
from benchmarks.measuring import LOG, against, heading, interleaved, require, review, row, workplace
from roundtable_bot.change.repository import Repository
from roundtable_bot.core.engine import Finish, Settle, next_turns
from roundtable_bot.core.ledger import Spend, TurnEnded
from roundtable_bot.core.review.answers import CheckRan, PatchesRead
from roundtable_bot.core.review.gate import RecordVerdict
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submitting import submit
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import file_of
from tests.support.model_server import ModelServer
from tests.support.panel import Panel

TOPIC = "branch-work"
# The default panel, on the seat that starts quickest: a long start would hide what grows.
PANEL = {"model": "openai:gpt-4o"}


def lines(size, folder, env, model):
    panel = Panel(folder / "panel")
    config = {"seats": [panel.seat(name) for name in panel.names]}
    repo = samples.branch(folder / "repo", env, config, {}, samples.modules(size // 100, 100))
    return partial(review, repo)


def lines_of_one_file(size, folder, env, model):
    change = samples.modules(1, size * 5), samples.modules(1, size * 5, rate=2)
    return partial(review, samples.branch(folder, env, PANEL, *change), model.environ)


def files(size, folder, env, model):
    change = samples.modules(size, 20), samples.modules(size, 20, rate=2)
    return partial(review, samples.branch(folder, env, PANEL, *change), model.environ)


def findings(size, folder, env, model):
    repo = samples.branch(folder, env, PANEL, {}, samples.modules(size // 2, 10, bugs=2))

    def run():
        sample = review(repo, model.environ)
        found = [each for each in sample.report["findings"] if len(each["votes"]) == 3]
        require(len(found) == size, f"{len(found)} of {size} findings were voted on")
        return sample

    return run


def pushes(size, folder, env, model):
    """The engine writes the earlier reviews, each of a push that changed every file."""
    repo = samples.branch(folder, env, PANEL, samples.modules(10, 20), samples.modules(10, 25))
    review(repo, model.environ)
    journal = Journal(Store(Repository.discover(repo.path)), TOPIC)
    first = journal.refresh()[Review].current
    for push in map(str, range(size)):
        edited = tuple(replace(file, digest=push) for file in first.files)
        pushed = replace(first, head=push, diff=push, files=edited, moderator=None)
        journal.submit(*submit(pushed, lambda place: (place, False)))
        journal.submit(*map(_finished, next_turns(journal.state)), Settle(), RecordVerdict())
    repo.commit(samples.modules(10, 30))
    return partial(review, repo, model.environ, log=repo.git("rev-parse", LOG))


def _finished(turn):
    ended = TurnEnded(turn.id, turn.task, turn.seat, "scripted", Spend())
    if turn.task == "check":
        return Finish(ended, [CheckRan(turn.seat, turn.id, ())])
    return Finish(ended, [PatchesRead(turn.phase, turn.seat, turn.about, ())])


def other_topics(size, folder, env, model):
    """Each is a commit of its own that adds a copy of a real review's file."""
    repo = samples.branch(folder, env, PANEL, *samples.small_change())
    review(repo, model.environ)
    log = repo.git("show", f"{LOG}:{file_of(TOPIC)}")
    repo.git("update-ref", "-d", LOG)
    commits = (
        f"commit {LOG}\ncommitter Test <test@example.test> 0 +0000\ndata 0\n"
        f"M 100644 inline {file_of(f'pr-{number}')}\ndata <<END\n{number}{log}\nEND\n"
        for number in range(size)
    )
    repo.git("fast-import", "--quiet", stdin="".join(commits))
    return partial(review, repo, model.environ, log=repo.git("rev-parse", LOG))


# What grows, the two sizes, and the highest ratio that is wanted.
CASES = {
    "Added lines, three command seats": (lines, 5_000, 50_000, 10),
    "Edited lines of one file": (lines_of_one_file, 2_000, 20_000, 10),
    "Edited files": (files, 300, 3_000, 10),
    "Findings, each put to a vote": (findings, 200, 2_000, 10),
    "Earlier pushes to this topic": (pushes, 50, 500, 10),
    "Other topics in the log": (other_topics, 1, 10_000, 1.15),
}


def main():
    heading("What grows", "Time", "Ratio", "Target", "Memory", "Ratio", "Target")
    peaks = []
    with workplace() as (folder, env), ModelServer(samples.divided) as model:
        for name, (prepare, *sizes, most) in CASES.items():
            runs = {size: prepare(size, folder / f"{name} {size}", env, model) for size in sizes}
            small, large = interleaved(runs, times=3).values()
            model.calls.clear()
            peaks.append(large.megabytes)
            row(
                f"{name}: {sizes[0]:,} to {sizes[1]:,}",
                f"{small.seconds:.2f} to {large.seconds:.2f} s",
                *against(large.seconds / small.seconds, most),
                f"{small.megabytes:.0f} to {large.megabytes:.0f} MB",
                *against(large.megabytes / small.megabytes, most),
            )
    print(f"\nThe highest peak is {max(peaks) / 300:.2f} of the 300 MB that is the target.")


if __name__ == "__main__":
    main()
