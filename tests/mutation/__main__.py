"""Mutate a copy of core, and fail if a mutant survives that `accepted.toml` does not explain."""

import argparse
import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

import roundtable_bot

MUTMUT = "3.10.0"
TOP = Path(__file__).resolve().parents[2]
HOME = TOP / ".tools" / "mutation"
# Left out unless named: its mutants mostly shift a score, which a benchmark measures.
MATCHER = "matching/"


def install() -> None:
    tool = HOME / f"mutmut-{MUTMUT}"
    if not tool.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, "--target", tool, f"mutmut=={MUTMUT}"], check=True)
    sys.path.append(str(tool))


def run(copy: Path, prefixes: tuple[str, ...], every: int):
    from tests.mutation.mutants import SETTINGS, mutate
    from tests.mutation.trial import Trial

    core, cache = copy / "core", HOME / "made"
    shutil.copytree(TOP / "roundtable_bot/core", core, ignore=shutil.ignore_patterns("*.pyc"))
    (copy / "pyproject.toml").write_text(SETTINGS)
    cache.mkdir(exist_ok=True)
    modules = sorted(file.relative_to(core).as_posix() for file in core.rglob("*.py"))
    chosen = [
        m for m in modules if m.startswith(prefixes) or not (prefixes or m.startswith(MATCHER))
    ]
    trial = Trial([mutant for m in chosen for mutant in mutate(core / m, m, cache)][::every])
    if not trial.mutants:
        sys.exit(f"No mutant in {', '.join(prefixes)}. Name a module of core, such as ledger.py.")
    roundtable_bot.__path__.insert(0, str(copy))
    options = ["-qq", "--noconftest", "--assert=plain", "-s", "-p", "no:cacheprovider"]
    if pytest.main([*options, str(TOP / "tests/core")], plugins=[trial]):
        sys.exit("The tests do not pass on the copy. Run `pytest tests/core` first.")
    return trial.mutants, trial.survivors


def report(mutants, survivors) -> int:
    from tests.mutation.survivors import KINDS, classify

    kinds = classify(survivors)
    fates = dict.fromkeys(mutants, "killed") | dict.fromkeys(survivors, "unexplained") | kinds
    unexplained = [mutant for mutant in survivors if mutant not in kinds]
    print(*unexplained, sep="\n")
    columns = ("killed", *KINDS, "unexplained")
    print(f"{'':24}{'made':>6}", *(f"{column:>11}" for column in columns))
    for module in (*dict.fromkeys(mutant.module for mutant in mutants), "all"):
        counts = Counter(fates[m] for m in mutants if module in (m.module, "all"))
        print(f"{module:24}{counts.total():6}", *(f"{counts[column]:11}" for column in columns))
    return 1 if unexplained else 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.mutation", description=__doc__)
    parser.add_argument(
        "modules", nargs="*", help="such as review/ or ledger.py; by default all but the matcher"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="try one mutant in N")
    arguments = parser.parse_args()
    install()
    with tempfile.TemporaryDirectory(prefix="mutation-") as copy, contextlib.chdir(copy):
        return report(*run(Path(copy), tuple(arguments.modules), arguments.every))


if __name__ == "__main__":
    sys.exit(main())
