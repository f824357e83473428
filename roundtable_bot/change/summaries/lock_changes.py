"""The summary of a lock file: what differs between two versions of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from roundtable_bot.change.summaries.lock import Lock, Package
from roundtable_bot.change.summaries.values import differences, shown
from roundtable_bot.render import render

_NAMES_IN_A_LINE = 30
_STEM = re.compile(r"[@\w.]+[/-]")
_DEEPEST_FOLD = 2


def lock_summary(old: Lock, new: Lock) -> str:
    changes = _Changes(old, new)
    for name in sorted(old.packages.keys() | new.packages.keys()):
        changes.compare(name)
    return render(
        "review/lock-summary.txt",
        settings=list(differences(old.settings, new.settings)),
        details=changes.details,
        # New names are written out, since a look-alike must be easy to see.
        added={source: _lines(names, fold=False) for source, names in changes.added.items()},
        moved={
            move: _lines(names)
            for move, names in sorted(changes.moved.items(), key=lambda each: -len(each[1]))
        },
        removed=_lines(changes.removed),
        known_sources=changes.known_sources,
    )


class _Changes:
    def __init__(self, old: Lock, new: Lock) -> None:
        self.old, self.new = old, new
        # Lines by the kind of change, which the template has a heading for.
        self.details: dict[str, list[str]] = defaultdict(list)
        # Names by their source, and by their change of version.
        self.added: dict[str, list[str]] = defaultdict(list)
        self.moved: dict[str, list[str]] = defaultdict(list)
        self.removed: list[str] = []

    @cached_property
    def known_sources(self) -> set[str]:
        return {_listed(package.sources) for package in _all(self.old)}

    @cached_property
    def _usually_has_hashes(self) -> bool:
        counts = Counter(p.has_hash for lock in (self.old, self.new) for p in _all(lock))
        return counts[True] > counts[False]

    def compare(self, name: str) -> None:
        before, after = (lock.packages.get(name, {}) for lock in (self.old, self.new))
        gone = [version for version in before if version not in after]
        come = [version for version in after if version not in before]
        # A new version is compared with those that it replaces, or else with those beside it.
        earlier = _joined(before[version] for version in gone or before)
        for version, package in after.items():
            label = f"{shown(name)} {shown(version)}"
            if version in before:
                self._same_version(label, before[version], package)
            elif not package.has_hash and (earlier.has_hash or self._usually_has_hashes):
                self.details["no_hash"].append(label)
            if not before:
                self.added[_listed(package.sources)].append(label)
            self._any_version(label, before.get(version, earlier), package, is_new=not before)
        if not after:
            self.removed.append(shown(name))
        elif before and (gone or come):
            self.moved[_move(gone, come)].append(shown(name))

    def _same_version(self, label: str, old: Package, new: Package) -> None:
        if old.hashes != new.hashes:
            self.details["hash"].append(f"{label}: {_swap(old.hashes, new.hashes)}")
        if old.needs != new.needs:
            self.details["needs"].append(f"{label}: {_swap(old.needs, new.needs)}")
        if old.conditions != new.conditions:
            change = f"{_listed(old.conditions)} -> {_listed(new.conditions)}"
            self.details["conditions"].append(f"{label}: {change}")
        if old.has_install_script and not new.has_install_script:
            self.details["other"].append(f"{label}: no longer has an install or build script")

    def _any_version(self, label: str, old: Package, new: Package, *, is_new: bool) -> None:
        if old.sources != new.sources and not is_new:
            change = f"{_listed(old.sources)} -> {_listed(new.sources)}"
            self.details["source"].append(f"{label}: {change}")
        if new.has_install_script and not old.has_install_script:
            self.details["script"].append(label)
        if old.others != new.others:
            self.details["other"].append(f"{label}: {_swap(old.others, new.others)}")


def _all(lock: Lock) -> Iterator[Package]:
    return (package for versions in lock.packages.values() for package in versions.values())


def _joined(packages: Iterable[Package]) -> Package:
    """It has an install script only if all of them have, so that a new one is never missed."""
    each = list(packages)
    return Package(
        {source for package in each for source in package.sources},
        {value for package in each for value in package.hashes},
        has_install_script=bool(each) and all(package.has_install_script for package in each),
        others={other for package in each for other in package.others},
    )


def _listed(values: Iterable[str]) -> str:
    return ", ".join(sorted(values))


def _swap(old: set[str], new: set[str]) -> str:
    sides = (("removed", old - new), ("added", new - old))
    return "; ".join(f"{verb} {_listed(values)}" for verb, values in sides if values)


def _move(gone: list[str], come: list[str]) -> str:
    was, now = (", ".join(map(shown, versions)) for versions in (gone, come))
    return f"{was} -> {now}" if gone and come else f"also {now}" if come else f"no longer {was}"


def _lines(names: list[str], *, fold: bool = True) -> list[str]:
    """Sorted names, several to a line. With `fold`, a start that they share is written once."""
    starts = range(0, len(names), _NAMES_IN_A_LINE)
    rows = (names[at : at + _NAMES_IN_A_LINE] for at in starts)
    return [", ".join(_folded(row) if fold else row) for row in rows]


def _folded(names: list[str], depth: int = 0) -> Iterator[str]:
    groups: dict[str, list[str]] = defaultdict(list)
    for name in names:
        found = _STEM.match(name)
        groups[found[0] if found and depth < _DEEPEST_FOLD else ""].append(name)
    for stem, group in groups.items():
        if not stem or len(group) == 1:
            yield from group
            continue
        rest = list(_folded([name.removeprefix(stem) for name in group], depth + 1))
        yield stem + (rest[0] if len(rest) == 1 else f"{{{','.join(rest)}}}")
