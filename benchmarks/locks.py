"""What a summary saves: `python -m benchmarks.locks OLD NEW`, with lock files of the usual name."""

import sys
from pathlib import Path

from benchmarks.measuring import heading, require, row, workplace
from tests.support.model_server import ModelServer
from tests.support.repos import Repo


def answer(call):
    return {"findings": []} if call.task == "review" else {"summary": "Updates.", "duplicates": []}


def prompt_characters(path, env, name, old, new):
    """Of every call in one review by the default panel."""
    repo = Repo.create(path, env, {name: old.read_text("utf-8")})
    repo.branch("work", {name: new.read_text("utf-8")})
    with ModelServer(answer) as model:
        require(repo.review(env=model.environ)["verdict"] == "approved", "it was not approved")
    return sum(len(call.prompt) for call in model.calls)


def main(old, new):
    with workplace() as (folder, env):
        # Under another name, it is not taken for a lock file.
        whole, summarised = (
            prompt_characters(folder / name, env, name, old, new) for name in ("whole", new.name)
        )
    heading("File", "Read whole", "Summarised", "Ratio")
    row(new.name, f"{whole:,}", f"{summarised:,}", f"{summarised / whole:.3f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
