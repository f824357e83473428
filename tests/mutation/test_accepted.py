"""`make mutants` runs seldom, so a rename in core would outdate `accepted.toml` unnoticed."""

import inspect
import tomllib
from pathlib import Path
from pkgutil import resolve_name

ACCEPTED = tomllib.loads(Path(__file__).with_name("accepted.toml").read_text())


def source_of(where):
    file, name = where.split()
    module = file.removesuffix(".py").replace("/", ".")
    try:
        function = resolve_name(f"roundtable_bot.core.{module}:{name}")
    except (ImportError, AttributeError):
        return ""
    # A property or a cached property keeps its function in one of these.
    return inspect.getsource(getattr(function, "fget", None) or getattr(function, "func", function))


def test_every_accepted_mutant_is_on_a_line_that_exists():
    mutants = [each for kind in ACCEPTED.values() for entry in kind for each in entry["mutants"]]
    assert mutants
    assert [(where, code) for where, code, _ in mutants if code not in source_of(where)] == []
