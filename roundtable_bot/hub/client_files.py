"""Edits the server's entry in a coding client's JSON or TOML settings, and keeps the rest."""

import json
import os
import re
import shutil
import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import tomlkit

from roundtable_bot.errors import UsageError

SERVER = "roundtable"

_TOML_KEY = "mcp_servers"
_BOM = "\ufeff"
_COMMAND_KEYS = ("command", "args", "env", "env_vars", "cwd")
_URL_KEYS = ("url", "headers", "http_headers", "bearer_token_env_var")


def planned_update(path: Path, change: Callable[[str], str]) -> bytes | None:
    """The new content, with the old byte order mark and line ends. None if nothing changes."""
    try:
        stored = path.read_bytes().decode() if path.exists() else ""
        before = stored.removeprefix(_BOM).replace("\r\n", "\n")
        after = change(before)
    except ValueError as error:
        raise UsageError(
            f"{path} cannot be read ({error}), so nothing was changed. Correct it, or add the "
            "server by hand: --print shows what to add."
        ) from None
    if after == before:
        return None
    after = _BOM * stored.startswith(_BOM) + after.replace(
        "\n", "\r\n" if "\r\n" in stored else "\n"
    )
    # Half of a surrogate pair, which JSON may hold, goes back as the escape that it was.
    return after.encode(errors="backslashreplace")


def with_server(
    path: Path, text: str, entry: Mapping[str, Any], defaults: Mapping[str, Any]
) -> str:
    if path.suffix == ".toml":
        return _toml_with_server(text, entry, defaults)
    settings = json.loads(text.strip() or "{}")
    if not _add_server(settings, "mcpServers", entry, defaults):
        return text
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    return json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"


def _toml_with_server(text: str, entry: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    expected = tomllib.loads(text)
    document: Any = tomlkit.parse(text)
    if not _add_server(expected, _TOML_KEY, entry, defaults):
        return text
    for stale in document.get(_TOML_KEY, {}).get(SERVER, {}).keys() - expected[_TOML_KEY][SERVER]:
        del document[_TOML_KEY][SERVER][stale]
        # tomlkit loses track of a table that is spread over the file once a part of it is gone.
        document = tomlkit.parse(tomlkit.dumps(document))
    _add_server(document, _TOML_KEY, entry, defaults)
    section = tomlkit.dumps({_TOML_KEY: {SERVER: expected[_TOML_KEY][SERVER]}})
    # Among dotted keys, tomlkit starts a table that swallows the keys after it.
    for edited in (tomlkit.dumps(document), f"{text}\n{section}"):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited) == expected:
                return edited
    raise ValueError(f"its {_TOML_KEY} are in a form that cannot be edited safely")


def _add_server(
    settings: Any, key: str, entry: Mapping[str, Any], defaults: Mapping[str, Any]
) -> bool:
    servers = _section(settings, "the file").get(key, {})
    old = _section(_section(servers, key).get(SERVER, {}), f"{key}.{SERVER}")
    wanted = {**defaults, **old, **entry}
    for stale in _COMMAND_KEYS if "url" in entry else _URL_KEYS:
        wanted.pop(stale, None)
    if "type" not in entry and ("url" in entry) != ("url" in old):
        wanted.pop("type", None)
    # Flags that the person has added, such as --trust-agents, stay.
    if "args" in entry and list(old.get("args") or ())[: len(entry["args"])] == entry["args"]:
        wanted["args"] = old["args"]
    if wanted == dict(old):
        return False
    if key not in settings:
        settings[key] = {SERVER: wanted}
    elif SERVER not in servers:
        servers[SERVER] = wanted
    else:
        for name in set(old) - set(wanted):
            del old[name]
        old.update({name: value for name, value in wanted.items() if old.get(name) != value})
    return True


def _section(value: object, name: str) -> MutableMapping[str, Any]:
    if not isinstance(value, MutableMapping):
        raise ValueError(f"{name} does not hold keys and values")
    return value


def write(file: Path, content: bytes) -> Path | None:
    """Replace the file in one step, through any symbolic link. Returns the copy of the old one."""
    path, backup = file.resolve(), None
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        backup = Path(shutil.copy2(path, f"{file}.bak"))
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", delete=False) as new:
        new.write(content)
    if backup:
        shutil.copymode(path, new.name)
    os.replace(new.name, path)
    return backup
