"""Reads the lock files of Cargo, Go, Bundler and Composer."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from roundtable_bot.change.summaries.lock import Lock
from roundtable_bot.change.summaries.values import only, without

_GO_SUM = re.compile(r"(\S+) (v[^\s/]+)(/go\.mod)? (h1:[\w+/]{43}=)")
_GEM = re.compile(r"( {2,6})([\w.-]+)(?: \(([^()]+)\))?(?: (\S+))?")
_GEM_SOURCES = ("GEM", "GIT", "PATH")
_COMPOSER_HARMLESS = (
    *("name", "version", "description", "keywords", "homepage", "license", "authors", "support"),
    *("funding", "time", "require-dev", "suggest", "abandoned"),
)
_COMPOSER_CONDITIONS = ("conflict", "notification-url")
_COMPOSER_USUAL = (("type", "library"), ("source.type", "git"), ("dist.type", "zip"))


def read_cargo(text: str) -> Lock:
    data = tomllib.loads(text)
    lock = Lock(settings=without(data, "package"))
    for entry in data["package"]:
        lock.add(
            entry["name"],
            entry["version"],
            sources=[entry.get("source", "path")],
            hashes=[entry.get("checksum")],
            # A name, then its version and its source if it takes those to tell it from another.
            needs=[re.sub(r" \d\S*", "", need, count=1) for need in entry.get("dependencies", ())],
            others=without(entry, "name", "version", "source", "checksum", "dependencies"),
        )
    return lock


def read_go_sum(text: str) -> Lock:
    lock = Lock()
    for line in filter(None, text.splitlines()):
        if not (found := _GO_SUM.fullmatch(line)):
            raise ValueError("not a line of go.sum")
        lock.add(found[1] + (found[3] or ""), found[2], hashes=[found[4]])
    return lock


def read_bundler(text: str) -> Lock:
    lock, section, source, gem = Lock(), "", [""], None
    for line in filter(None, text.splitlines()):
        found = _GEM.fullmatch(line)
        if re.fullmatch("[A-Z][A-Z ]+", line):
            section, source, gem = line, [], None
        elif not (section and line.startswith("  ")):
            raise ValueError("not a line of a lock file")
        elif section == "CHECKSUMS" and found and found[3]:
            lock.add(found[2], found[3], hashes=[found[4]])
        elif section not in _GEM_SOURCES:
            lock.settings.setdefault(section, []).append(line.strip())
        elif not line.startswith("   ") and not gem:
            source += [] if line == "  specs:" else [line.strip().removeprefix("remote: ")]
        elif found and not found[4] and len(found[1]) == 4:
            gem = (found[2], found[3])
            lock.add(*gem, sources=[" ".join(source)])
        elif found and not found[4] and len(found[1]) == 6 and gem:
            lock.add(*gem, needs=[found[2]])
        else:
            raise ValueError("not a line of a lock file")
    if "PLATFORMS" not in lock.settings:
        raise ValueError("not a lock file")
    return lock


def read_composer(text: str) -> Lock:
    data = json.loads(text)
    lock = Lock(settings=without(data, "packages", "packages-dev"))
    groups = {"packages": data["packages"], "packages-dev": data.get("packages-dev") or ()}
    for group, entries in groups.items():
        for entry in entries:
            _add_composer(lock, group, entry)
    return lock


def _add_composer(lock: Lock, group: str, entry: Mapping[str, Any]) -> None:
    places = only(entry, "source", "dist").values()
    # The commit that a version names stands in for its hash.
    hashes = [place.get(key) for place in places for key in ("reference", "shasum")]
    addresses = [p["url"].removesuffix(f"/{p.get('reference')}") for p in places]
    read = ("source", "dist", "require", "type", "autoload", "extra")
    others = without(entry, *read, *_COMPOSER_CONDITIONS, *_COMPOSER_HARMLESS)
    for key in ("autoload", "extra"):
        others |= {f"{key}.{name}": value for name, value in (entry.get(key) or {}).items()}
    for key, place in only(entry, "source", "dist").items():
        rest = without(place, "url", "mirrors", "reference", "shasum")
        others |= {f"{key}.{name}": value for name, value in rest.items()}
    others["type"] = entry.get("type", "library")
    # It changes with most releases, and only names a branch.
    alias = others.pop("extra.branch-alias", None)
    lock.add(
        entry["name"],
        entry["version"],
        sources=[*addresses, *(place.get("mirrors") for place in places)],
        hashes=hashes,
        needs=entry.get("require", ()),
        conditions={"group": group, "branch-alias": alias, **only(entry, *_COMPOSER_CONDITIONS)},
        has_install_script=entry.get("type") in ("composer-plugin", "composer-installer"),
        others={k: value for k, value in others.items() if (k, value) not in _COMPOSER_USUAL},
    )
