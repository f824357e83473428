"""Peak memory on a change just under the size limit: `python -m benchmarks.memory [CASE...]`."""

import sys

from benchmarks import samples
from benchmarks.measuring import measure, require, workplace
from tests.support.model_server import ModelServer
from tests.support.repos import BIN

MEGABYTES = 94
TARGET = 500
FAULTY_ROW = "001000000,item"
FINDING = {"path": "data.csv", "line": 1_000_001, "severity": "high", "title": "Bad", "body": "So."}
VOTES = {"votes": [{"id": "F1", "reason": "It is so.", "vote": "uphold"}]}
# It reads its input in blocks, so that the largest process is the product and not this seat.
PROGRAM = f"""
import json, sys
end = b""
while block := sys.stdin.buffer.read(1 << 20):
    end = (end + block)[-5000:]
findings = [{FINDING}] if sys.argv[1] == "finds" else []
print(json.dumps({VOTES} if b'"votes": ' in end else dict(findings=findings)))
"""


def rows(megabytes, tag="a"):
    """Lines of 40 bytes."""
    numbers = range(megabytes * 25_000)
    return "".join(f"{n:09},item {tag},in stock,{n % 997:03},warehouse\n" for n in numbers)


# A description, and the files before and after.
SHAPES = {
    "many": (
        "94 new files of 1 MB",
        lambda: ({}, {f"{n}.csv": rows(1, n % 10) for n in range(94)}),
    ),
    "one": ("One new file of 94 MB", lambda: ({}, {"data.csv": rows(MEGABYTES)})),
    "edit": (
        "One file of 47 MB, every line edited",
        lambda: tuple({"data.csv": rows(MEGABYTES // 2, tag)} for tag in "ab"),
    ),
}
CASES = [
    f"{shape}-{seats}"
    for shape in ("many", "one", "one-finding", "edit")
    for seats in ("api", "commands")
]


def config_for(seats, finding):
    """Only the first seat raises the finding, so that it goes to a vote."""
    if seats == "commands":
        roles = ["finds" if finding else "quiet", "quiet", "quiet"]
        return {"seats": [{"command": [sys.executable, "-IS", "-c", PROGRAM, r]} for r in roles]}
    focuses = ["Find the faulty row.", "Style."] if finding else ["Style."]
    return {"seats": [{"model": "openai:gpt-4o", "focus": focus} for focus in focuses]}


def peak_of(files, seats, finding):
    def answer(call):
        model.calls.clear()
        if call.task == "vote":
            return VOTES
        found = FAULTY_ROW in call.prompt and "Find the faulty row." in call.prompt
        return {"findings": [FINDING] if found else []}

    with workplace() as (folder, env), ModelServer(answer) as model:
        repo = samples.branch(folder / "repo", env, config_for(seats, finding), *files())
        command = [BIN / "roundtable-bot", "local", "--format", "json"]
        sample = measure(command, repo.path, {**env, **model.environ}, exits=(int(finding),))
    report = sample.report
    require({file["status"] for file in report["files"]} == {"reviewed"}, "a file went unread")
    voted_on = [found["line"] for found in report["findings"] if found["votes"]]
    require(voted_on == [FINDING["line"]] * finding, "the finding was not put to a vote")
    return sample.megabytes


def main():
    for case in sys.argv[1:] or CASES:
        shape, *finding, seats = case.split("-")
        name, files = SHAPES[shape]
        peak = peak_of(files, seats, bool(finding))
        name += ", with a finding and its vote" if finding else ""
        who = (
            "3 command seats"
            if seats == "commands"
            else ("1 API seat", "2 API seats")[len(finding)]
        )
        print(f"{name}; {who}: {peak:.0f} MB, {peak / TARGET:.2f} of the target")


if __name__ == "__main__":
    main()
