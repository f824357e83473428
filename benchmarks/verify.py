"""Peak memory of `verify` on a topic of 200 pushes: `python -m benchmarks.verify`."""

import subprocess

from benchmarks.measuring import against, heading, measure, row, workplace
from roundtable_bot.core.review.gate import RecordVerdict
from roundtable_bot.log.codec import ChainEnd, decode, encode
from roundtable_bot.log.journal import FULL_FILE_BYTES
from roundtable_bot.log.store import COMMITTER, LOCAL_REF
from roundtable_bot.log.topics import file_of
from tests.support.repos import BIN, Repo
from tests.support.rules import Bench

PUSHES, FILES, TOPIC = 200, 40, "branch-work"
TARGET = 120


def events():
    """Each push edits one of 40 files, and a blocker gets a new vote."""
    files = {f"app/module_{number}.py": 0 for number in range(FILES)}
    bench = Bench(batch_size=10**5).push(files).read("abc", "overflow", path="app/module_0.py")
    for push in range(1, PUSHES):
        files[f"app/module_{1 + push % (FILES - 1)}.py"] = push
        bench.push(files).read().vote("abc", "uphold").do(RecordVerdict())
    return bench.events


def commits():
    """For `git fast-import`: a commit for every two events, which is what a run makes."""
    link, number, content = ChainEnd.start(TOPIC), 1, b""
    for index, event in enumerate(all_events := events(), 1):
        line = encode(event, 0, link, str)
        link, content = decode(line, link, TOPIC).end, content + line + b"\n"
        if index % 2 == 0 or index == len(all_events):
            yield f"commit {LOCAL_REF}\ncommitter {COMMITTER} 0 +0000\ndata 0\n".encode()
            yield f"M 100644 inline {file_of(TOPIC, number)}\ndata {len(content)}\n".encode()
            yield content
            if len(content) >= FULL_FILE_BYTES:
                number, content = number + 1, b""


def main():
    heading(f"`verify` on {PUSHES} pushes", "Processor time", "Peak", f"Of {TARGET} MB", "Target")
    with workplace() as (folder, env):
        repo = Repo.create(folder / "repo", env)
        importing = ["git", "fast-import", "--quiet"]
        with subprocess.Popen(importing, cwd=repo.path, env=env, stdin=subprocess.PIPE) as git:
            git.stdin.writelines(commits())
        sample = measure([BIN / "roundtable-bot", "verify", "--format", "json"], repo.path, env)
    peak = sample.megabytes
    row(f"{FILES} files", f"{sample.cpu:.1f} s", f"{peak:.0f} MB", *against(peak / TARGET, 1))


if __name__ == "__main__":
    main()
