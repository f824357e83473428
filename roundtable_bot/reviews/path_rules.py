"""Which changed files each of the config's `rules` applies to."""

from collections.abc import Iterable

from roundtable_bot.change.model import Change
from roundtable_bot.config.model import PathRule
from roundtable_bot.config.patterns import Patterns
from roundtable_bot.core.review.submission import PathPolicy

MatchedRule = tuple[PathRule, tuple[str, ...]]


def matching_rules(rules: Iterable[PathRule], change: Change) -> list[MatchedRule]:
    """Each rule that matches, with its files' paths in the change.

    A file matches by its old path too, and also if it is deleted, binary or ignored. Otherwise
    moving it would get round the rule.
    """
    matched = []
    for rule in rules:
        patterns = Patterns(rule.paths)
        paths = tuple(
            path
            for path, file in change.files.items()
            if any(map(patterns.matches, file.touched_paths))
        )
        if paths:
            matched.append((rule, paths))
    return matched


def policies_of(matched: Iterable[MatchedRule]) -> tuple[PathPolicy, ...]:
    return tuple(
        PathPolicy(paths, rule.block_on, rule.quorum)
        for rule, paths in matched
        if rule.block_on or rule.quorum
    )
