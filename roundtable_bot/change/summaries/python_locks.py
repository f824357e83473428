"""Reads the lock files of uv, Poetry, PDM and Pipenv."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from roundtable_bot.change.summaries.lock import NO_HASH, Lock, need
from roundtable_bot.change.summaries.values import only, without

_CONDITIONS = (
    *("optional", "category", "groups", "extras", "python-versions", "requires_python"),
    *("marker", "markers", "resolution-markers"),
)
_HARMLESS = ("name", "version", "description", "summary")


def read_uv(text: str) -> Lock:
    data = tomllib.loads(text)
    if data["version"] != 1:
        raise ValueError("an unknown version")
    lock = Lock(settings=without(data, "package"))
    for entry in data.get("package", ()):
        name, version, source = entry["name"], entry.get("version", ""), entry["source"]
        if source.keys() & {"editable", "virtual"}:
            # The project itself, whose requirements people wrote.
            lock.settings.setdefault(f"package[{name}]", {})[json.dumps(source)] = entry
            continue
        files = [*filter(None, [entry.get("sdist")]), *entry.get("wheels", ())]
        read = ("source", "sdist", "wheels", "dependencies", "optional-dependencies")
        lock.add(
            name,
            version,
            sources=[_place(source), *(_folder(file, name, version) for file in files)],
            hashes=[file.get("hash", NO_HASH) for file in files],
            needs=_uv_needs(entry),
            conditions=only(entry, *_CONDITIONS),
            # With no wheel, installing it runs its build script.
            has_install_script=not entry.get("wheels"),
            others=without(entry, *read, *_CONDITIONS, *_HARMLESS),
        )
    return lock


def _uv_needs(entry: Mapping[str, Any]) -> Iterator[object]:
    extras = entry.get("optional-dependencies", {})
    for extra, needs in (("", entry.get("dependencies", ())), *extras.items()):
        for each in needs:
            details = without(each, "name", "version") | ({"for extra": extra} if extra else {})
            yield need(each["name"], details)


def read_poetry_or_pdm(text: str) -> Lock:
    data = tomllib.loads(text)
    version_key = data["metadata"].get("lock-version") or data["metadata"]["lock_version"]
    # Before these versions, the hashes were listed apart from their packages.
    if not re.match(r"2\.|4\.[3-9]", version_key):
        raise ValueError("an unknown version")
    lock = Lock(settings=without(data, "package"))
    for entry in data.get("package", ()):
        name, version, files = entry["name"], entry["version"], entry.get("files", ())
        names = [file.get("file") or file["url"] for file in files]
        lock.add(
            name,
            version,
            sources=[
                _place(entry.get("source", "registry")),
                *(_folder(file, name, version) for file in files),
            ],
            hashes=[file["hash"] for file in files],
            needs=_poetry_or_pdm_needs(entry.get("dependencies", [])),
            conditions=only(entry, *_CONDITIONS),
            has_install_script=not any(each.endswith(".whl") for each in names),
            others=without(entry, "source", "files", "dependencies", *_CONDITIONS, *_HARMLESS),
        )
    return lock


def _poetry_or_pdm_needs(needs: list[str] | dict[str, Any]) -> Iterator[object]:
    """PDM lists requirements. Poetry gives each name a range, a table, or a list of tables."""
    if isinstance(needs, list):
        yield from needs
        return
    for name, wanted in needs.items():
        for each in wanted if isinstance(wanted, list) else [wanted]:
            yield name if isinstance(each, str) else need(name, without(each, "version"))


def read_pipenv(text: str) -> Lock:
    data = json.loads(text)
    lock = Lock(settings={"_meta": data.pop("_meta")})
    for group, entries in data.items():
        for name, entry in entries.items():
            lock.add(
                name,
                entry.get("version", "").removeprefix("=="),
                sources=[_place(without(entry, "hashes", *_CONDITIONS, *_HARMLESS) or "registry")],
                hashes=entry.get("hashes", ()),
                conditions={"group": group, **only(entry, *_CONDITIONS)},
            )
    return lock


def _place(source: object) -> object:
    if isinstance(source, dict) and source.keys() == {"registry"}:
        return source["registry"]
    return source


def _folder(file: Mapping[str, Any], name: str, version: str) -> str | None:
    """Where a file is, less the parts of its address that every release has its own of."""
    address: str = file.get("url") or file.get("path") or file.get("file") or ""
    folder, _, filename = address.rpartition("/")
    own = _normal(f"{name}-{version}")
    usual = re.escape(own) + r"(-[\w+-]+-whl|-tar-gz|-tar-bz2|-zip)"
    if not re.fullmatch(usual, _normal(filename.replace("%2B", "+"))):
        return address
    parts = folder.split("/")
    # The first three are the scheme and the host.
    while len(parts) > 3 and (
        re.fullmatch("[0-9a-f]{2,}", parts[-1])
        or _normal(parts[-1]) in (_normal(name), _normal(version))
    ):
        parts.pop()
    return "/".join(parts)


def _normal(text: str) -> str:
    return re.sub(r"[-_.]+", "-", text).lower()
