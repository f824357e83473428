"""A home folder for one run of `gemini`, with the person's login and nothing else of theirs."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from roundtable_bot.seats.cli import workspace

_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
# Its settings are JSON with comments, and only this one value is wanted.
_LOGIN_METHOD = re.compile(r'^(?![ \t]*//).*?"selectedType"\s*:\s*"([\w-]+)"', re.MULTILINE)


def login_method(environ: Mapping[str, str]) -> str | None:
    path = _own_home(environ) / ".gemini/settings.json"
    found = _LOGIN_METHOD.search(path.read_text("utf-8", "replace")) if path.is_file() else None
    return found[1] if found else None


def make_home(home: Path, settings: Mapping[str, object]) -> Path:
    """Returns the empty folder to run in."""
    for name in (".gemini", "work"):
        (home / name).mkdir()
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    # Or `@path` in a diff would pull that file into the prompt. The tools' full paths pass.
    (home / "work/.geminiignore").write_text("*\n")
    return home / "work"


def link_login(home: Path, environ: Mapping[str, str]) -> None:
    own = _own_home(environ)
    for name in _LOGIN_FILES:
        if (own / ".gemini" / name).is_file():
            (home / ".gemini" / name).symlink_to(own / ".gemini" / name)
    # In a folder that it does not trust, the CLI takes only keys and the project from this file.
    if (own / ".gemini/.env").is_file():
        (home / ".env").symlink_to(own / ".gemini/.env")


def _own_home(environ: Mapping[str, str]) -> Path:
    return workspace.settings_folder(environ, "GEMINI_CLI_HOME", "")
