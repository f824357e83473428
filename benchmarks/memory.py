"""Peak memory on a change just under the size limit: `python -m benchmarks.memory [SHAPE...]`."""

import sys

from benchmarks import samples
from benchmarks.measuring import against, heading, measure, require, row, workplace
from tests.support.model_server import ModelServer
from tests.support.repos import BIN

MEGABYTES = 94
TARGET = 500


def rows(megabytes, tag="a"):
    """Lines of 40 bytes."""
    numbers = range(megabytes * 25_000)
    return "".join(f"{n:09},item {tag},in stock,{n % 997:03},warehouse\n" for n in numbers)


# The files before and after.
SHAPES = {
    "many": lambda: ({}, {f"data/{n}.csv": rows(1, n % 10) for n in range(MEGABYTES)}),
    "one": lambda: ({}, {"data.csv": rows(MEGABYTES)}),
    "edit": lambda: tuple({"data.csv": rows(MEGABYTES // 2, tag)} for tag in "ab"),
}
NAMES = {"many": "94 new files of 1 MB", "one": "One new file", "edit": "47 MB, every line edited"}


def main():
    heading(f"A change of {MEGABYTES} MB", "Processor time", "Peak", f"Of {TARGET} MB", "Target")
    for shape in sys.argv[1:] or SHAPES:

        def answer(call):
            model.calls.clear()
            return {"findings": []}

        with workplace() as (folder, env), ModelServer(answer) as model:
            repo = samples.branch(folder / "repo", env, samples.OPENAI_SEAT, *SHAPES[shape]())
            command = [BIN / "roundtable-bot", "local", "--format", "json"]
            sample = measure(command, repo.path, {**env, **model.environ})
        require({f["status"] for f in sample.report["files"]} == {"reviewed"}, "a file went unread")
        peak = sample.megabytes
        row(NAMES[shape], f"{sample.cpu:.0f} s", f"{peak:.0f} MB", *against(peak / TARGET, 1))


if __name__ == "__main__":
    main()
