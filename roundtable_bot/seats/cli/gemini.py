"""A seat backed by the `gemini` CLI."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import TurnError
from roundtable_bot.seats import prices
from roundtable_bot.seats.base import Meter, RawReply, Request
from roundtable_bot.seats.cli.base import MAX_TURNS, CliSeat, cli_prompt, scratch_folder
from roundtable_bot.seats.environment import cli_environment
from roundtable_bot.seats.loading import load
from roundtable_bot.seats.process import ProgramResult, metered, run_program
from roundtable_bot.seats.untrusted import as_dict, count
from roundtable_bot.seats.variables import settings_folder

# It cuts a longer prompt and goes on.
_LONGEST_PROMPT_BYTES = 8 * 1024 * 1024
_OUT_OF_TURNS = 53
_READING_TOOLS = ("read_file", "list_directory", "glob", "grep_search")
_SETTINGS: dict[str, object] = {
    "advanced": {"ignoreLocalEnv": True},
    "experimental": {"enableAgents": False},
    # Its own ten tries would outlast the turn.
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 3},
    "hooksConfig": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
    "skills": {"enabled": False},
}
# These would add folders, instructions, a sandbox or a copy of the prompt to the run.
_DROPPED = re.compile(r"GEMINI_(CLI_IDE_.*|.*SYSTEM_MD|SANDBOX.*|TELEMETRY_.*)")
_OTHER_LOGINS = ("GOOGLE_API_KEY", "GEMINI_CLI_CUSTOM_HEADERS", "GEMINI_CLI_AUTH_OVERRIDE")
# It does not always pass on the status, so the server's message is matched too.
_TEMPORARY = re.compile(
    r"\b(404|429|5\d\d)\b|overloaded|high demand|unavailable|internal error|exhausted|quota"
    r"|capacity|not found|fetch failed",
    re.IGNORECASE,
)
_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
# Its settings are JSON with comments, and only this one value is wanted.
_LOGIN_METHOD = re.compile(r'^(?![ \t]*//).*?"selectedType"\s*:\s*"([\w-]+)"', re.MULTILINE)


class GeminiSeat(CliSeat):
    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        tree = await self.export(request, meter)
        prompt = cli_prompt(request, tree)
        if len(prompt.encode()) > _LONGEST_PROMPT_BYTES:
            raise TurnError("The `gemini` CLI reads at most 8 MiB of prompt. Lower `batch_chars`.")
        await load(prices.LIBRARY)
        model = ["--model", self.target.model] if self.target.model else []
        command = [str(self.program), "--output-format", "json", *model]
        with scratch_folder() as home:
            folder = _make_home(home, self._settings(request, tree))
            if not self.has_own_login:
                _link_login(home, self.seat_context.environ)
            async with metered(meter) as report_spend:
                finished = await run_program(
                    command, stdin=prompt, folder=folder, environ=self._environment(home)
                )
                result = _result(finished)
                report_spend(self._spend(result))
        reply = result.get("response")
        # A warning means that it stopped early, as in a loop.
        if finished.code or result.get("error") or result.get("warnings") or not reply:
            raise self._failure(result, finished)
        used = list(_tokens_by_model(result))
        label = f"{self.target.provider}:{used[0]}" if len(used) == 1 else self.target.label
        return RawReply(str(reply), label, is_prose=request.wants_prose)

    def _settings(self, request: Request[Any], tree: Path | None) -> dict[str, object]:
        environ = self.seat_context.environ
        method = "gemini-api-key" if self.has_own_login else _login_method(environ)
        tools = [*(_READING_TOOLS if tree else ()), *["google_web_search"] * request.research]
        settings = _SETTINGS | {
            "context": {
                "includeDirectories": [str(tree)] if tree else [],
                "includeDirectoryTree": False,
                "fileFiltering": {"enableRecursiveFileSearch": False},
            },
            "model": {"maxSessionTurns": self.config.max_turns or MAX_TURNS},
            "security": {
                "auth": {"selectedType": method} if method else {},
                # With the check on, it refuses to start in a folder that it does not trust.
                "folderTrust": {"enabled": False},
            },
            "tools": {"core": tools},
        }
        if self.config.effort in ("low", "medium"):
            # Gemini 3 models inherit from this alias, whose own level is the highest.
            level = {"thinkingConfig": {"thinkingLevel": self.config.effort.upper()}}
            alias = {"extends": "chat-base", "modelConfig": {"generateContentConfig": level}}
            settings["modelConfigs"] = {"customAliases": {"chat-base-3": alias}}
        return settings

    def _environment(self, home: Path) -> dict[str, str]:
        inherited = cli_environment(self.seat_context.environ)
        environ = {name: value for name, value in inherited.items() if not _DROPPED.fullmatch(name)}
        environ |= {
            "GEMINI_CLI_HOME": str(home),
            # A trusted run loads each GEMINI.md on the way to a file that the model reads.
            "GEMINI_CLI_TRUST_WORKSPACE": "false",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "NO_BROWSER": "true",
            # After a failure it leaves a report here, with the whole prompt in it.
            "TMPDIR": str(home),
        }
        return self.with_login(environ, "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", _OTHER_LOGINS)

    def _spend(self, result: dict[str, Any]) -> Spend | None:
        spends = []
        for model, tokens in _tokens_by_model(result).items():
            read, written, thought, cached = (
                count(tokens.get(name)) for name in ("prompt", "candidates", "thoughts", "cached")
            )
            usage = prices.Usage(read, written + thought, cached)
            spends.append(prices.spend(replace(self.target, model=model), usage))
        return sum(spends, Spend()) if spends else None

    def _failure(self, result: dict[str, Any], finished: ProgramResult) -> TurnError:
        if finished.code == _OUT_OF_TURNS:
            return TurnError(f"{self.target.label} ran out of turns. Raise the seat's `max_turns`.")
        error = as_dict(result.get("error"))
        output = error.get("message") or result.get("warnings") or finished.stderr.strip()
        reason = self.reason(output or "it gave no answer")
        is_temporary = bool(error and _TEMPORARY.search(f"{error.get('code')} {reason}"))
        return self.error(finished.code, reason, is_temporary=is_temporary)


def _result(finished: ProgramResult) -> dict[str, Any]:
    """One object ends the output, or the error output after a failure."""
    for output in (finished.stdout, finished.stderr):
        _, opening, rest = f"\n{output}".rpartition("\n{")
        try:
            return as_dict(json.JSONDecoder().raw_decode(opening.strip() + rest)[0])
        except (ValueError, RecursionError):
            continue
    return {}


def _tokens_by_model(result: dict[str, Any]) -> dict[str, dict[str, Any]]:
    models = as_dict(as_dict(result.get("stats")).get("models"))
    tokens = {name: as_dict(as_dict(stats).get("tokens")) for name, stats in models.items()}
    # A model whose every request failed is listed too.
    return {name: counts for name, counts in tokens.items() if counts.get("prompt")}


def _login_method(environ: Mapping[str, str]) -> str | None:
    path = _user_home(environ) / ".gemini/settings.json"
    found = _LOGIN_METHOD.search(path.read_text("utf-8", "replace")) if path.is_file() else None
    return found[1] if found else None


def _make_home(home: Path, settings: Mapping[str, object]) -> Path:
    """A home for one run, with none of the user's settings. Returns the empty folder to run in."""
    for name in (".gemini", "work"):
        (home / name).mkdir()
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    # Or `@path` in a diff would pull that file into the prompt. The tools' full paths pass.
    (home / "work/.geminiignore").write_text("*\n")
    return home / "work"


def _link_login(home: Path, environ: Mapping[str, str]) -> None:
    own = _user_home(environ)
    for name in _LOGIN_FILES:
        if (own / ".gemini" / name).is_file():
            (home / ".gemini" / name).symlink_to(own / ".gemini" / name)
    # In a folder that it does not trust, the CLI takes only keys and the project from this file.
    if (own / ".gemini/.env").is_file():
        (home / ".env").symlink_to(own / ".gemini/.env")


def _user_home(environ: Mapping[str, str]) -> Path:
    return settings_folder(environ, "GEMINI_CLI_HOME", "")
