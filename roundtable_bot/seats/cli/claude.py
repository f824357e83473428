"""A seat backed by the `claude` CLI."""

import json
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from roundtable_bot.config.seat import SeatConfig, has_provider, split_model
from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import BudgetStop, TurnError
from roundtable_bot.seats.base import ClaudeOptions, Meter, RawReply, Request
from roundtable_bot.seats.cli.base import (
    MAX_TURNS,
    CliSeat,
    cli_prompt,
    empty_folder,
    scratch_folder,
)
from roundtable_bot.seats.environment import cli_environment
from roundtable_bot.seats.prices import one_call
from roundtable_bot.seats.process import ProgramResult, metered, run_program
from roundtable_bot.seats.prompt import joined
from roundtable_bot.seats.untrusted import amount, as_dict, count, json_or_text
from roundtable_bot.seats.variables import home_folder, settings_folder

# Each is needed: `--safe-mode` alone still applies the `env` of a project's settings.
_CONFINED = (
    *("--safe-mode", "--restricted", "--setting-sources", "", "--strict-mcp-config"),
    *("--disable-slash-commands", "--permission-mode", "dontAsk"),
)
_QUIET = {
    # Or `@path` in a diff would pull that file into the prompt.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
}
_OTHER_LOGINS = ("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_LOGIN_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class ClaudeSeat(CliSeat):
    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        # Whatever was granted, code under review is read under confinement.
        options = self.claude_options if request.tree is None else None
        if options:
            folder = options.cwd or Path.cwd()
        else:
            folder = await self.export(request, meter) or empty_folder(self.seat_context)
        # Confined, it gets the rules as its system prompt.
        prompt = cli_prompt(request if options else replace(request, rules=""))
        # Unconfined, the CLI finds the login itself.
        needs_login = not (options or self.has_own_login)
        settings, login = _read_login(self.seat_context.environ) if needs_login else ({}, {})
        with scratch_folder() as scratch:
            flags = (
                _permissions(options, request) if options else self._confinement(request, scratch)
            )
            if settings:
                (scratch / "login.json").write_text(json.dumps(settings))
                flags += ["--settings", str(scratch / "login.json")]
            async with metered(meter) as report_spend:
                finished = await run_program(
                    [*self._command(request, meter.usd_left()), *flags],
                    stdin=prompt,
                    folder=folder,
                    environ=self._environment(login),
                    on_stderr=options.on_stderr if options else None,
                )
                result = _result(finished.stdout)
                report_spend(self._spend(result, request))
        return self._reply(result, finished, request, login)

    def _command(self, request: Request[Any], usd_left: float | None) -> list[str]:
        values = {
            "--output-format": "json",
            "--max-turns": self.config.max_turns or MAX_TURNS,
            "--model": self.target.model,
            "--effort": self.config.effort,
            "--fallback-model": _own_fallback(self.config),
            "--resume": request.session,
            "--max-budget-usd": None if usd_left is None else f"{max(usd_left, 1e-6):.6f}",
        }
        return [str(self.program), "-p", *_flags(values.items())]

    def _confinement(self, request: Request[Any], scratch: Path) -> list[str]:
        tools = ["Read", "Grep", "Glob"] if request.tree is not None else []
        flags = [*_CONFINED, "--tools", ",".join(tools + ["WebSearch"] * request.research)]
        if request.research:
            flags += ["--allowedTools", "WebSearch"]
        if request.rules.strip():
            (scratch / "rules.md").write_text(joined(request.rules), encoding="utf-8")
            flags += ["--system-prompt-file", str(scratch / "rules.md")]
        if not request.wants_prose:
            flags += ["--json-schema", json.dumps(dict(request.schema))]
        if not request.is_talk:
            flags.append("--no-session-persistence")
        return flags

    def _environment(self, login: dict[str, str]) -> dict[str, str]:
        environ = cli_environment({**self.seat_context.environ, **login})
        environ |= _QUIET
        # Its own ten tries would outlast the turn. A fallback begins after the third.
        environ.setdefault("CLAUDE_CODE_MAX_RETRIES", "3")
        return self.with_login(environ, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", _OTHER_LOGINS)

    def _spend(self, result: dict[str, Any], request: Request[Any]) -> Spend:
        counts = as_dict(result.get("usage"))
        read = sum(count(counts.get(name)) for name in _INPUT_COUNTS)
        usd = amount(result.get("total_cost_usd"))
        if usd is not None:
            usd = self.increase(request, result.get("session_id"), "usd", usd)
        return one_call(usd, read, count(counts.get("output_tokens")))

    def _reply(
        self,
        result: dict[str, Any],
        finished: ProgramResult,
        request: Request[Any],
        login: dict[str, str],
    ) -> RawReply:
        label, subtype = self.target.label, str(result.get("subtype"))
        structured, text = result.get("structured_output"), result.get("result")
        if subtype == "error_max_budget_usd":
            raise BudgetStop(f"{label} used up what was left of the budget. Raise the budget.")
        if subtype == "error_max_turns":
            raise TurnError(f"{label} ran out of turns. Raise the seat's `max_turns`.")
        if result.get("stop_reason") in ("refusal", "max_tokens"):
            what = "refused to answer" if result["stop_reason"] == "refusal" else "was cut off"
            raise TurnError(f"{label} {what}. Run again, or seat another model.")
        answered = isinstance(structured, dict) or isinstance(text, str)
        if finished.code or result.get("is_error") or subtype.startswith("error") or not answered:
            output = result.get("errors") or text or finished.stderr.strip()
            reason = self.reason(output or finished.stdout.strip() or "it printed nothing", login)
            code = count(result.get("api_error_status"))
            raise self.error(finished.code, reason, is_temporary=code in (404, 429) or code >= 500)
        session, used = result.get("session_id"), as_dict(result.get("modelUsage"))
        if len(used) == 1:
            label = f"{self.target.provider}:{next(iter(used))}"
        return RawReply(
            json.dumps(structured) if isinstance(structured, dict) else str(text),
            label,
            session if isinstance(session, str) else None,
            is_prose=request.wants_prose and not isinstance(structured, dict),
        )


def _own_fallback(config: SeatConfig) -> str | None:
    """The fallback that the CLI can turn to by itself, without starting over."""
    provider, name = split_model(config.fallback_model or "")
    if not has_provider(config.fallback_model or ""):
        return config.fallback_model
    return name if provider == "claude-code" else None


def _permissions(options: ClaudeOptions, request: Request[Any]) -> list[str]:
    allowed = options.allowed_tools + ("WebSearch",) * request.research
    pairs = [
        ("--append-system-prompt", options.append_system_prompt),
        ("--permission-mode", options.permission_mode),
        ("--mcp-config", options.mcp_config),
        *(("--add-dir", folder) for folder in options.add_dirs),
        *(("--allowedTools", tool) for tool in allowed),
        *(("--disallowedTools", tool) for tool in options.disallowed_tools),
    ]
    return [*_flags(pairs), *options.extra_flags]


def _flags(pairs: Iterable[tuple[str, object]]) -> list[str]:
    return [word for flag, value in pairs if value for word in (flag, str(value))]


def _result(output: str) -> dict[str, Any]:
    """The CLI prints one object, or with `--verbose` a list of events that ends in it."""
    printed = json_or_text(output)
    if isinstance(printed, list):
        return next((e for e in reversed(printed) if as_dict(e).get("type") == "result"), {})
    return as_dict(printed)


def _read_login(environ: Mapping[str, str]) -> tuple[dict[str, object], dict[str, str]]:
    """The user's own `claude` settings and variables, which a confined run does not load."""
    folder = settings_folder(environ, "CLAUDE_CONFIG_DIR", ".claude")
    stored = _read_settings(folder / "settings.json")
    # The CLI runs these in the code under review, where `./key.sh` would be that code's.
    change_folder = f"cd {shlex.quote(str(home_folder(environ)))} || exit\n"
    settings: dict[str, object] = {
        name: f"{change_folder}{stored[name]}" for name in _LOGIN_COMMANDS if stored.get(name)
    }
    if "modelOverrides" in stored:
        settings["modelOverrides"] = stored["modelOverrides"]
    variables = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in stored.get("env", {}).items()
    }
    return settings, variables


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
