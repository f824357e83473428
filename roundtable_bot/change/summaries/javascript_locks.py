"""Reads the lock files of npm, pnpm and Yarn."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from roundtable_bot.change.summaries.lock import NO_HASH, Lock
from roundtable_bot.change.summaries.values import only, without

_NEEDS = ("dependencies", "optionalDependencies", "peerDependencies", "requires")
_CONDITIONS = (
    *("engines", "os", "cpu", "libc", "hasBin", "dev", "optional", "devOptional", "peer"),
    *("extraneous", "peerDependenciesMeta", "languageName", "linkType", "conditions"),
)
# These decide neither what is downloaded nor what runs as it is installed.
_HARMLESS = ("version", "license", "funding", "deprecated", "transitivePeerDependencies")
# So that an entry with no address differs from one with any.
_REGISTRY = "registry"
_DEEPEST_YAML = 20
# Yarn reads any number of pairs from a line, so a word with a space could hide one.
_YARN_WORD = r'(?:"(?:[^"\\]|\\.)*"|[^\s":,]+)'
_YARN_KEY = re.compile(rf"{_YARN_WORD}(?:, {_YARN_WORD})*:")
_YARN_PAIR = re.compile(rf"( +)({_YARN_WORD})(?::| ({_YARN_WORD}))")
# A dependency that is no version or range: a path, an address or another package's name.
_REDIRECT = re.compile(r"[:/@]|^\.|\.(?:tgz|tar)")
_YARN_RANGE = re.compile(r"npm:(?:[\^~<>=*][^:/@]*|\d[\d.x|^~<>= -]*)")


def read_npm(text: str) -> Lock:
    data = json.loads(text)
    if data["lockfileVersion"] not in (1, 2, 3):
        raise ValueError("an unknown version")
    lock = Lock(settings=without(data, "packages", "dependencies"))
    for path, entry in data.get("packages", {}).items():
        if "node_modules/" in path:
            _add_npm(lock, path.rpartition("node_modules/")[2], entry)
        else:
            lock.settings[f"packages[{path}]"] = entry
    # Version 2 has both lists, and which one counts depends on the npm that installs.
    for name, entry in _nested(data):
        _add_npm(lock, name, without(entry, "dependencies"))
    return lock


def _nested(parent: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for name, entry in parent.get("dependencies", {}).items():
        yield name, entry
        yield from _nested(entry)


def _add_npm(lock: Lock, name: str, entry: Mapping[str, Any]) -> None:
    version = entry.get("version", "")
    lock.add(
        name,
        version,
        sources=[_source(entry.get("resolved"), name, version)],
        hashes=[entry.get("integrity") or NO_HASH],
        needs=_needs(entry),
        conditions=only(entry, *_CONDITIONS),
        has_install_script=bool(entry.get("hasInstallScript")),
        others=_others(entry, "resolved", "integrity", "hasInstallScript"),
    )


def read_pnpm(text: str) -> Lock:
    data = _load_yaml(text)
    if not re.match(r"[69]\.", data["lockfileVersion"]):
        raise ValueError("an unknown version")
    lock = Lock(settings=without(data, "packages", "snapshots"))
    for key, entry in (*data.get("packages", {}).items(), *data.get("snapshots", {}).items()):
        # What follows a bracket tells the copies for different peers apart.
        name, version = _split(key.removeprefix("/").partition("(")[0])
        resolution = entry.get("resolution", {})
        place = without(resolution, "integrity")
        is_tarball = place.keys() <= {"tarball"}
        source = _source(place.get("tarball"), name, version) if is_tarball else place
        lock.add(
            name,
            version,
            sources=[source] if resolution else [],
            hashes=[resolution.get("integrity")],
            needs=_needs(entry),
            conditions=only(entry, *_CONDITIONS),
            has_install_script=entry.get("requiresBuild") == "true",
            others=_others(entry, "resolution", "requiresBuild"),
        )
    return lock


def read_yarn(text: str) -> Lock:
    data = _classic_yarn(text) if "# yarn lockfile v1" in text[:200] else _load_yaml(text)
    lock = Lock(settings={"__metadata": data.pop("__metadata")})
    for key, entry in data.items():
        version = entry["version"]
        address, _, fragment = entry.get("resolved", "").partition("#")
        # One entry can serve several names, and each of them then gets this code.
        for name in {_split(wanted.strip(' "'))[0] for wanted in key.split(",")}:
            source = _source(address, name, version)
            # After a registry's address comes a hash. After a repository's, it is the commit.
            checksum = fragment if source != address else None
            if fragment and not checksum:
                source = entry["resolved"]
            # Yarn 2 and later name the package in place of its address.
            resolution = entry.get("resolution")
            named = [] if resolution in (None, f"{name}@npm:{version}") else [resolution]
            lock.add(
                name,
                version,
                sources=[source, *named],
                hashes=[entry.get("integrity"), entry.get("checksum"), checksum],
                needs=_needs(entry),
                conditions=only(entry, *_CONDITIONS),
                others=_others(entry, "resolved", "resolution", "integrity", "checksum"),
            )
    return lock


def _classic_yarn(text: str) -> dict[str, Any]:
    """Yarn 1 has a format of its own: keys and values with no colon between them."""
    levels: list[dict[str, Any]] = [{"__metadata": {"version": "1"}}]
    # Not `splitlines`, which would end a comment where Yarn does not.
    for line in re.split(r"\r?\n", text):
        if not line or line.startswith("#"):
            continue
        if _YARN_KEY.fullmatch(line):
            depth, key, value = 0, line[:-1], None
        elif (pair := _YARN_PAIR.fullmatch(line)) and len(pair[1]) in (2, 4, 6):
            depth, key, value = len(pair[1]) // 2, _unquoted(pair[2]), pair[3]
        else:
            raise ValueError("not a line of a lock file")
        parent = levels[depth]
        if key in parent:
            raise ValueError("a repeated key")
        parent[key] = {} if value is None else _unquoted(value)
        levels[depth + 1 :] = [parent[key]] if value is None else []
    return levels[0]


def _unquoted(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word


def _load_yaml(text: str) -> Any:
    """Every value is text, so a version such as 1.10 stays as it is."""
    depth = 0
    try:
        # No lock file has these. Aliases can multiply the work, and deep nesting crashes libyaml.
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST_YAML or isinstance(event, yaml.AliasEvent):
                raise ValueError("an alias, or too deep")
        return yaml.load(text, yaml.CBaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(error) from None


def _split(key: str) -> tuple[str, str]:
    at = key.index("@", 1)
    return key[:at], key[at + 1 :]


def _source(address: str | None, name: str, version: str) -> str:
    usual = f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
    return address.removesuffix(usual) if address else _REGISTRY


def _others(entry: Mapping[str, Any], *read: str) -> dict[str, Any]:
    redirects = {
        f"{key}.{name}": wanted
        for key in _NEEDS
        for name, wanted in entry.get(key, {}).items()
        # pnpm lists a version's peers in brackets.
        if _REDIRECT.search(wanted.partition("(")[0]) and not _YARN_RANGE.fullmatch(wanted)
    }
    return without(entry, *read, *_NEEDS, *_CONDITIONS, *_HARMLESS) | redirects


def _needs(entry: Mapping[str, Any]) -> list[str]:
    return [
        name if key in ("dependencies", "requires") else f"{key}.{name}"
        for key in _NEEDS
        for name in entry.get(key, ())
    ]
