"""The login in a person's own `claude` settings, which a confined run does not load by itself."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roundtable_bot.errors import TurnError
from roundtable_bot.seats.cli import workspace

_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")


@dataclass(frozen=True, slots=True)
class Login:
    # For `--settings`.
    settings: Mapping[str, object] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)


def read_login(environ: Mapping[str, str]) -> Login:
    folder = workspace.settings_folder(environ, "CLAUDE_CONFIG_DIR", ".claude")
    stored = _read_settings(folder / "settings.json")
    # The CLI runs these in the code under review, where `./key.sh` would be that code's.
    leave = f"cd {shlex.quote(str(workspace.home(environ)))} || exit\n"
    settings = {name: f"{leave}{stored[name]}" for name in _COMMANDS if stored.get(name)}
    if "modelOverrides" in stored:
        settings["modelOverrides"] = stored["modelOverrides"]
    variables = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in stored.get("env", {}).items()
    }
    return Login(settings, variables)


def _read_settings(path: Path) -> dict[str, Any]:
    # Going on without the file could send the code past the gateway that it names.
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig").strip() or "{}")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise TurnError(
            f"Cannot read the `claude` login in {path}: {error}. Fix that file."
        ) from None
    if not isinstance(stored, dict) or not isinstance(stored.get("env", {}), dict):
        raise TurnError(f"{path} and its `env` must be JSON objects. Fix that file.")
    return stored
