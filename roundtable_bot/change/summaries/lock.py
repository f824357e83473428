"""What a lock file says, in the same terms for every ecosystem."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from roundtable_bot.change.summaries.values import shown

# Stands for a missing hash, where another entry of the same package may have one.
NO_HASH = "none"


@dataclass(slots=True)
class Package:
    """One version of a package, with all that its entries say. There can be several."""

    # Without the usual ending of name and version, so that one registry is one source.
    sources: set[str] = field(default_factory=set)
    hashes: set[str] = field(default_factory=set)
    # What it depends on, without versions.
    needs: set[str] = field(default_factory=set)
    # For each entry, where and how it is installed: platforms, groups and the like.
    conditions: set[str] = field(default_factory=set)
    has_install_script: bool = False
    # Every field that is not known to be harmless, as `name=value`.
    others: set[str] = field(default_factory=set)

    @property
    def has_hash(self) -> bool:
        return bool(self.hashes) and NO_HASH not in self.hashes


@dataclass
class Lock:
    # By name, then by version.
    packages: dict[str, dict[str, Package]] = field(default_factory=dict)
    # All that is not a package, such as the project's own requirements and overrides.
    settings: dict[str, Any] = field(default_factory=dict)

    def add(
        self,
        name: str,
        version: str,
        *,
        sources: Iterable[object] = (),
        hashes: Iterable[object] = (),
        needs: Iterable[object] = (),
        conditions: Mapping[str, object] | None = None,
        has_install_script: bool = False,
        others: Mapping[str, object] | None = None,
    ) -> None:
        if not (isinstance(name, str) and isinstance(version, str)):
            raise TypeError("a name and a version are text")
        package = self.packages.setdefault(name, {}).setdefault(version, Package())
        package.sources.update(map(shown, filter(None, sources)))
        package.hashes.update(map(shown, filter(None, hashes)))
        package.needs.update(map(shown, needs))
        if conditions is not None:
            package.conditions.add(shown(conditions))
        package.has_install_script |= has_install_script
        package.others.update(f"{shown(k)}={shown(v)}" for k, v in (others or {}).items())


def need(name: str, details: Mapping[str, object]) -> object:
    """A dependency, with what else decides whether or how it is installed."""
    return {name: details} if details else name
