"""`make demo`: review a sample branch with planted bugs, or the repository that is named."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

SAMPLE = Path(__file__).with_name("shop")
PROGRAM = [sys.executable, "-I", "-m", "roundtable_bot"]
RECORDING = Path(__file__).with_name("recorded-review.jsonl")
TOPIC = "branch-coupons"
RECORDING_LABEL = """
== A RECORDING: nothing below was produced just now ==
A Claude model reviewed the same branch through the relay seat, with a fresh context for each
reviewer, and wrote a test for each finding. The demo wrote the appeal, to call a vote.
This is read from that review's log, examples/recorded-review.jsonl."""
# By place: the bug, and whether it takes a model to see it.
PLANTED = {
    ("settings.json", 3): ("a missing comma", False),
    ("shop/orders.py", 9): ("a misspelt name", False),
    ("shop/orders.py", 18): ("an SQL injection", True),
    ("shop/orders.py", 23): ("a skipped first page", True),
}


def run_git(folder: Path, *args: str, stdin: bytes = b"") -> None:
    environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    # The recording is about these very commits, so their ids must never change.
    environ |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-12-29T12:00:00Z")
    identity = ("-c", "user.name=Demo", "-c", "user.email=demo@example.test")
    subprocess.run(["git", *identity, *args], input=stdin, cwd=folder, env=environ, check=True)


def commit_sample(folder: Path) -> None:
    git = partial(run_git, folder)
    git("init", "--quiet", "--object-format=sha1")
    for side, branch, message in (
        ("main", "main", "Take orders"),
        ("branch", "coupons", "Add coupons and paging"),
    ):
        git("checkout", "--quiet", "-b", branch)
        shutil.copytree(SAMPLE / side, folder, dirs_exist_ok=True)
        git("add", ".")
        git("commit", "--quiet", "--message", message)


def review_sample(folder: Path) -> int:
    commit_sample(folder)
    if subprocess.run([*PROGRAM, "local"], cwd=folder).returncode != 1:
        print("\nThe demo failed: the review should have requested changes.")
        return 1
    # The same diff again is answered from the log.
    again = subprocess.run([*PROGRAM, "local", "--format", "json"], cwd=folder, capture_output=True)
    report = json.loads(again.stdout)
    standing = [f for f in report["findings"] if f["status"] != "cleared" and f["line"]]
    print("\nThe planted bugs:")
    missed = []
    for (path, line), (bug, takes_model) in PLANTED.items():
        ids = [
            f["id"]
            for f in standing
            if f["path"] == path and f["line"] - 1 <= line <= (f["end_line"] or f["line"]) + 1
        ]
        unseen = "needs a model" if takes_model and not report["seats"] else "MISSED"
        print(f"  {path}:{line}, {bug}: {'found as ' + ', '.join(ids) if ids else unseen}")
        missed += [bug] if not ids and unseen == "MISSED" else []
    if not report["seats"]:
        show_recording(folder)
    print("\nTo review a branch of your own: make demo REPO=path")
    return 1 if missed else 0


def load_recording(folder: Path) -> None:
    data = RECORDING.read_bytes()
    commit = (
        "commit refs/roundtable/local\ncommitter Demo <demo@example.test> 0 +0000\ndata 0\n"
        f"M 100644 inline .roundtable/topics/6c/{TOPIC}.jsonl\ndata {len(data)}\n"
    )
    run_git(folder, "fast-import", "--quiet", "--force", stdin=commit.encode() + data)


def show_recording(folder: Path) -> None:
    """Replaces the log in `folder`. No model is called, and no test is run."""
    load_recording(folder)
    command = [*PROGRAM, "findings", TOPIC, "--format", "json"]
    report = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout)
    findings = [finding for finding in report["findings"] if not finding["check"]]
    print(RECORDING_LABEL, end="\n\n")
    for each in findings:
        print(f"{each['id']} {each['severity']}, {each['proof']['state']}: {each['title']}")

    argued = next(finding for finding in findings if finding["votes"])
    proof = argued["proof"]
    print_section(f"{argued['id']}, at {argued['path']}:{argued['line']}", argued["body"])
    print(f"\nIts proof, {proof['path']}:\n{textwrap.indent(proof['text'].strip(), '  | ')}")
    print(f"  {proof['summary']}")
    events = map(json.loads, RECORDING.read_bytes().splitlines())
    appeal = next(event for event in events if event["type"] == "FindingAnswered")
    print_section("The author appeals", appeal["data"]["text"])
    for vote in argued["votes"]:
        print_section(f"{vote['seat']} votes to {vote['vote']}", vote["reason"])
    print(f"\nThe recorded verdict: {report['verdict'].replace('_', ' ')}")
    print("== End of the recording ==")


def print_section(heading: str, text: str) -> None:
    print(f"\n{heading}:\n{textwrap.indent(textwrap.fill(text, 96), '  ')}")


def review_own(folder: Path) -> int:
    if not folder.is_dir():
        print(f"REPO={folder} is not a folder. Name a git repository.", file=sys.stderr)
        return 2
    # Here a review that finds something has done its job, and is no error for make.
    code = subprocess.run([*PROGRAM, "local"], cwd=folder).returncode
    return 0 if code == 1 else code


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit(review_own(Path(sys.argv[1]).expanduser()))
    with TemporaryDirectory(prefix="roundtable-demo-") as scratch:
        sys.exit(review_sample(Path(scratch)))
