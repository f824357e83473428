"""Reads the lock files of Cargo, Go, Bundler and Composer."""

import json
import re
import tomllib

from roundtable_bot.change.summaries.lock import Lock
from roundtable_bot.change.summaries.values import without

_GO_SUM = re.compile(r"(\S+) (v[^\s/]+)(/go\.mod)? (h1:[\w+/]{43}=)")
_GEM = re.compile(r"( {2,6})([\w.-]+)(?: \(([^()]+)\))?(?: (\S+))?")
_GEM_SOURCES = ("GEM", "GIT", "PATH")
_COMPOSER_HARMLESS = (
    *("name", "version", "description", "keywords", "homepage", "license", "authors", "support"),
    *("funding", "time", "require-dev", "suggest", "conflict", "notification-url", "abandoned"),
)


def read_cargo(text: str) -> Lock:
    data = tomllib.loads(text)
    lock = Lock(settings=without(data, "package"))
    for entry in data["package"]:
        lock.add(
            entry["name"],
            entry["version"],
            sources=[entry.get("source", "path")],
            hashes=[entry.get("checksum")],
            needs=[need.partition(" ")[0] for need in entry.get("dependencies", ())],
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
    for entry in (*data["packages"], *(data.get("packages-dev") or ())):
        places = [entry[key] for key in ("source", "dist") if key in entry]
        # The commit that a version names stands in for its hash.
        hashes = [place.get(key) for place in places for key in ("reference", "shasum")]
        addresses = [p["url"].removesuffix(f"/{p.get('reference')}") for p in places]
        autoload = entry.get("autoload") or {}
        read = ("source", "dist", "require", "type", "autoload", "extra", "bin")
        lock.add(
            entry["name"],
            entry["version"],
            sources=[*addresses, *(place.get("mirrors") for place in places)],
            hashes=hashes,
            needs=entry.get("require", ()),
            has_install_script=entry.get("type") in ("composer-plugin", "composer-installer"),
            others={
                **without(entry, *read, *_COMPOSER_HARMLESS),
                # These run in every request.
                **({"autoload.files": autoload["files"]} if "files" in autoload else {}),
            },
        )
    return lock
