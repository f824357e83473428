"""A copy of core in which mutmut has put every mutant behind a switch."""

import ast
import hashlib
import pickle
from dataclasses import dataclass
from pathlib import Path

from mutmut.mutation.file_mutation import mutate_file_contents
from mutmut.mutation.trampoline_templates import CLASS_NAME_SEPARATOR

# A string's other letter cases die with the same tests as the string with letters added.
SETTINGS = """[tool.mutmut]
source_paths = ["core"]
disable_mutation_types = ["string.lower", "string.upper"]
"""


@dataclass(frozen=True)
class Mutant:
    name: str
    module: str
    function: str
    line: int
    before: str
    after: str
    # It changes only what an error says.
    in_raise: bool

    def __str__(self) -> str:
        return f"{self.module}:{self.line} {self.function}\n  - {self.before}\n  + {self.after}"


def mutate(file: Path, module: str, cache: Path) -> list[Mutant]:
    """Rewrite `file` in place. That is slow, so the outcome is kept for the next run."""
    source = file.read_text()
    key = hashlib.sha256((Path(__file__).read_text() + module + source).encode()).hexdigest()
    kept = cache / key
    if not kept.exists():
        kept.write_bytes(pickle.dumps(_mutated(source, module)))
    code, mutants = pickle.loads(kept.read_bytes())
    file.write_text(code)
    return mutants


def _mutated(source: str, module: str) -> tuple[str, list[Mutant]]:
    tree, lines = ast.parse(source), source.splitlines()
    # mutmut passes over a decorated function, a property too, so it is shown them bare.
    decorators = {}
    for name, function in _functions(tree):
        for decorator in function.decorator_list:
            decorators[name] = decorators.get(name, "") + lines[decorator.lineno - 1] + "\n"
            lines[decorator.lineno - 1] = ""
    made = mutate_file_contents(module, "\n".join(lines) + "\n")
    code_lines = made.code.splitlines()

    def body(name: str) -> list[str]:
        span = made.line_span_by_function_name[name]
        text = "\n".join(code_lines[span.start - 1 : span.end])
        return [line.strip() for line in text.replace(name, "f").splitlines()]

    raises = [node for node in ast.walk(tree) if isinstance(node, ast.Raise)]
    package = "roundtable_bot.core." + module.removesuffix(".py").replace("/", ".")
    mutants = []
    for name in made.mutant_names:
        function = name.partition("__mutmut_")[0]
        line = made.source_span_by_mutant_name[name].start_line
        before, after = _difference(body(f"{function}__mutmut_orig"), body(name))
        in_raise = any(node.lineno <= line <= node.end_lineno for node in raises)
        plain = function[2:].replace(CLASS_NAME_SEPARATOR, ".")
        mutants.append(Mutant(f"{package}.{name}", module, plain, line, before, after, in_raise))

    for name, function in _functions(ast.parse(made.code)):
        first = min(node.lineno for node in (function, *function.decorator_list)) - 1
        code_lines[first] = decorators.get(name, "") + code_lines[first]
    return "\n".join(code_lines) + "\n", mutants


def _functions(tree: ast.Module):
    for node in tree.body:
        owner = node.name if isinstance(node, ast.ClassDef) else None
        for member in node.body if owner else [node]:
            if isinstance(member, ast.FunctionDef):
                yield (owner, member.name), member


def _difference(before: list[str], after: list[str]) -> tuple[str, str]:
    for end in (0, -1):
        while before and after and before[end] == after[end]:
            del before[end], after[end]
    return " ".join(before), " ".join(after)
