"""Sort the survivors by `accepted.toml`."""

import tomllib
from pathlib import Path

from tests.mutation.mutants import Mutant

KINDS = ("equivalent", "wording", "harmless")


def classify(survivors: list[Mutant]) -> dict[Mutant, str]:
    """An entry covers a stated number of survivors, so a new one on the same line shows."""
    accepted = tomllib.loads(Path(__file__).with_name("accepted.toml").read_text())
    kinds = {mutant: "wording" for mutant in survivors if mutant.in_raise}
    for kind in KINDS:
        for entry in accepted.get(kind, ()):
            for where, code, most in entry["mutants"]:
                found = [
                    mutant
                    for mutant in survivors
                    if mutant not in kinds
                    and where == f"{mutant.module} {mutant.function}"
                    and code in mutant.before
                ]
                kinds.update(dict.fromkeys(found if len(found) <= most else (), kind))
    return kinds
