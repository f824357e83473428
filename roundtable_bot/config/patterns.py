"""Path patterns, as in a .gitignore at the top of the repository."""

import re
from collections.abc import Sequence

_CHOICE = re.compile(r"(?<!\\)\{([^{},]*+,[^{}]*+)\}")
_MOST_ALTERNATIVES = 1_000


class Patterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._spec = None
        if patterns:
            # Slow to import, and most configs have no patterns.
            from pathspec import GitIgnoreSpec

            # To git, a pattern that starts with `./` matches nothing, which nobody means.
            spelled = (each for pattern in patterns for each in _alternatives(pattern))
            anchored = (re.sub(r"^(!?)\./(?=.)", r"\1/", pattern) for pattern in spelled)
            try:
                self._spec = GitIgnoreSpec.from_lines(anchored)
            except (ValueError, re.error) as error:
                raise ValueError(f"{error}. Write it as you would in a .gitignore") from error

    def matches(self, path: str) -> bool:
        # In the library, `**` stops at a line feed, which a folder's name may have.
        name = path.replace("\n", "\0")
        return self._spec is not None and self._spec.match_file(name, separators=("/",))


def _alternatives(pattern: str) -> list[str]:
    """`*.{js,ts}` itself, `*.js` and `*.ts`. To git, it names only a file with braces."""
    found = [pattern]
    for each in found:
        if choice := _CHOICE.search(each):
            start, end = each[: choice.start()], each[choice.end() :]
            found += [start + word.strip() + end for word in choice[1].split(",")]
        if len(found) > _MOST_ALTERNATIVES:
            raise ValueError(f"{pattern} has too many alternatives")
    return found


def checked(patterns: tuple[str, ...]) -> tuple[str, ...]:
    Patterns(patterns)
    return patterns
