"""Peak memory on a change just under the size limit: `python -m benchmarks.memory [SHAPE...]`."""

import sys

from benchmarks import samples
from benchmarks.measuring import measure, require, workplace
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
NAMES = {
    "many": "94 new files of 1 MB",
    "one": "One new file of 94 MB",
    "edit": "One file of 47 MB, every line edited",
}


def peak_of(shape):
    def answer(call):
        model.calls.clear()
        return {"findings": []}

    with workplace() as (folder, env), ModelServer(answer) as model:
        repo = samples.branch(folder / "repo", env, samples.OPENAI_SEAT, *SHAPES[shape]())
        command = [BIN / "roundtable-bot", "local", "--format", "json"]
        sample = measure(command, repo.path, {**env, **model.environ})
    require({f["status"] for f in sample.report["files"]} == {"reviewed"}, "a file went unread")
    return sample.megabytes


def main():
    for shape in sys.argv[1:] or SHAPES:
        peak = peak_of(shape)
        print(f"{NAMES[shape]}: {peak:.0f} MB, {peak / TARGET:.2f} of the {TARGET} MB target")


if __name__ == "__main__":
    main()
