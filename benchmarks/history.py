"""Review a real repository commit by commit: `python -m benchmarks.history REPOSITORY [COMMITS]`.

A scripted model sits in the default panel. One seat raises a blocker on each change and the vote
refutes it, so whatever blocks is a check's. It shows plumbing, not review quality.
"""

import re
import sys
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks.measuring import heading, require, row, workplace
from benchmarks.releases import added_by_git, added_in_prompt
from tests.support.forking import ForkServer
from tests.support.model_server import ModelServer
from tests.support.repos import Repo


def answer(call):
    if call.task == "vote":
        names = re.findall(r"F\d+", call.prompt.rpartition("for each of:")[2].partition("\n")[0])
        return {"votes": [{"id": name, "reason": "Guarded.", "vote": "refute"} for name in names]}
    if call.task != "review":
        return {"summary": "It changes the package.", "duplicates": []}
    first = next(added_in_prompt(call.prompt), None)
    if not first or "attacker" not in focus(call):
        return {"findings": []}
    place = {"path": first[0], "line": first[1]}
    return {"findings": [{**place, "severity": "high", "title": "Unchecked", "body": "It is."}]}


def focus(call):
    return call.prompt.rpartition("Your focus: ")[2].partition("\n")[0]


def review_commit(repo, model, commit, counts):
    repo.git("checkout", "-qf", "-B", "work", commit)
    repo.git("branch", "-f", "main", f"{commit}^")
    repo.git("checkout", "-qf", "-b", f"at-{commit[:12]}")
    model.calls.clear()
    report = repo.review("--base", "main", env=model.environ)
    shown = defaultdict(set)
    for call in model.calls:
        if call.task == "review":
            shown[focus(call)].update(added_in_prompt(call.prompt))
    listed = {file["path"]: file["status"] for file in report["files"]}
    changed = repo.git("diff", "-z", "-M", "--name-only", "main", "work").split("\0")[:-1]
    added = {line for line in added_by_git(repo) if listed.get(line[0]) == "reviewed"}
    summarised = {file["path"] for file in report["files"] if "summarised" in (file["note"] or "")}
    whole = {line for line in added if line[0] not in summarised}
    seen = set.intersection(*shown.values()) if len(shown) == 3 else set()
    counts.update(listed.values())
    counts.update(lines=len(whole), unseen=len(whole - seen), summarised=len(added - whole))
    counts.update(unlisted=len({*changed} - {*listed}))
    counts.update({report["verdict"]: 1, "votes": report["rounds"] == 2})
    for finding in report["findings"]:
        if finding["status"] in ("confirmed", "disputed"):
            print(commit[:12], finding["check"], finding["path"], finding["title"], file=sys.stderr)


def main(source, most="1000"):
    counts = Counter()
    with (
        workplace() as (folder, env),
        ModelServer(answer) as model,
        closing(ForkServer()) as server,
    ):
        Repo(folder, env).git("-c", "safe.directory=*", "clone", "-q", Path(source).resolve(), "r")
        repo = Repo(folder / "r", env)
        repo.git("remote", "remove", "origin")
        commits = repo.git(
            "rev-list", "--first-parent", "--min-parents=1", f"-{most}", "HEAD"
        ).split()
        with server.forked_starts():
            for commit in reversed(commits):
                review_commit(repo, model, commit, counts)
            require(repo.run("verify").returncode == 0, "the log does not verify")
    missed = "Files missed", "Added lines missed", "Added lines summarised"
    heading("Commits", "With a vote", "Blocked", "Stuck", *missed)
    files = counts["reviewed"] + counts["ignored"] + counts["binary"] + counts["unreviewed"]
    row(
        str(len(commits)),
        str(counts["votes"]),
        str(counts["changes_requested"]),
        str(counts["incomplete"] + counts["waiting"]),
        f"{counts['unlisted'] + counts['unreviewed']} of {files:,}",
        f"{counts['unseen']} of {counts['lines']:,}",
        f"{counts['summarised']:,}",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
