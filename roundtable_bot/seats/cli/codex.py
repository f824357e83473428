"""A seat backed by the `codex` CLI."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import TurnError
from roundtable_bot.seats import prices
from roundtable_bot.seats.base import Meter, RawReply, Request
from roundtable_bot.seats.cli.base import CliSeat, cli_prompt, empty_folder, scratch_folder
from roundtable_bot.seats.environment import cli_environment
from roundtable_bot.seats.loading import load
from roundtable_bot.seats.process import ProgramResult, metered, run_program
from roundtable_bot.seats.target import nearest_effort
from roundtable_bot.seats.untrusted import as_dict, count, json_or_text
from roundtable_bot.seats.variables import first_set, settings_folder

_FLAGS = ("--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules")
_FEATURES_OFF = ("hooks", "plugins", "apps", "shell_snapshot", "unbounded_connection_retries")
_SETTINGS = (
    "approval_policy=never",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "agents.enabled=false",
    # Or the model's shell would see the keys.
    "shell_environment_policy.inherit=core",
    "analytics.enabled=false",
    "feedback.enabled=false",
    "otel.metrics_exporter=none",
    "check_for_update_on_startup=false",
    # The stock read-only sandbox can read the whole disk.
    "default_permissions=ro",
)
# By default it asks an overloaded server thirty times.
_TRIES: dict[str, object] = {"request_max_retries": 0, "stream_max_retries": 2}
_COUNTS = ("input_tokens", "output_tokens", "cached_input_tokens")
_TEMPORARY = re.compile(r"\b(404|429|5\d\d)\b|overloaded|high demand|disconnected", re.IGNORECASE)


class CodexSeat(CliSeat):
    async def send(self, request: Request[Any], meter: Meter) -> RawReply:
        tree = await self.export(request, meter)
        if self.target.model:
            await load(prices.LIBRARY)
        with scratch_folder() as scratch:
            command = self._command(request, tree, scratch)
            async with metered(meter) as report_spend:
                finished = await run_program(
                    command,
                    stdin=cli_prompt(request, tree),
                    # Inside the tree, a `$name` in the prompt would load the tree's own skill.
                    folder=empty_folder(self.seat_context),
                    environ=self._environment(),
                )
                events = dict(_events(finished.stdout))
                report_spend(self._spend(events, request))
            last = scratch / "reply"
            text = last.read_text(encoding="utf-8", errors="replace") if last.exists() else ""
        if finished.code or "turn.failed" in events or "turn.completed" not in events:
            raise self._failure(events, finished)
        session = events.get("thread.started", {}).get("thread_id")
        return RawReply(
            text or str(events.get("agent_message", {}).get("text") or ""),
            self.target.label,
            session if isinstance(session, str) else None,
            is_prose=request.wants_prose,
        )

    def _command(self, request: Request[Any], tree: Path | None, scratch: Path) -> list[str]:
        program = self.program
        words = [str(program), "exec", *(["resume"] if request.session else []), *_FLAGS]
        for feature in _FEATURES_OFF if tree else (*_FEATURES_OFF, "shell_tool"):
            words += ["--disable", feature]
        for setting in self._settings(request, [_installation(program), *([tree] if tree else [])]):
            words += ["-c", setting]
        if self.target.model:
            words += ["-m", self.target.model]
        if not request.wants_prose and self.config.response_format in (None, "json_schema"):
            (scratch / "schema.json").write_text(json.dumps(dict(request.schema)))
            words += ["--output-schema", str(scratch / "schema.json")]
        if not request.is_talk:
            words.append("--ephemeral")
        resumed = [request.session] if request.session else []
        return [*words, "-o", str(scratch / "reply"), *resumed, "-"]

    def _settings(self, request: Request[Any], readable: list[Path]) -> Iterator[str]:
        yield from _SETTINGS
        paths = dict.fromkeys([":minimal", *map(str, readable)], "read")
        yield f"permissions.ro.filesystem={_toml_table(paths)}"
        yield f"web_search={'live' if request.research else 'disabled'}"
        if effort := self.config.effort and nearest_effort(self.target, self.config.effort):
            yield f"model_reasoning_effort={effort}"
        if self.target.url:
            server = {"name": "seat", "base_url": self.target.url, "wire_api": "responses"} | _TRIES
            if self.target.key_variable:
                server["env_key"] = self.target.key_variable
            yield "model_provider=seat"
            yield f"model_providers.seat={_toml_table(server)}"

    def _environment(self) -> dict[str, str]:
        environ = cli_environment(self.seat_context.environ)
        if self.target.key_variable:
            variable = self.target.key_variable if self.target.url else "CODEX_API_KEY"
            environ[variable] = self.target.key
        elif not self.target.url and _has_only_openai_key(environ):
            environ["CODEX_API_KEY"] = environ["OPENAI_API_KEY"].strip()
        return environ

    def _spend(self, events: dict[str, dict[str, Any]], request: Request[Any]) -> Spend | None:
        totals = events.get("turn.completed", {}).get("usage")
        if not isinstance(totals, dict):
            return None
        session = events.get("thread.started", {}).get("thread_id")
        read, written, cached = (
            int(self.increase(request, session, name, count(totals.get(name)))) for name in _COUNTS
        )
        if not (self.target.model or self.target.prices):
            return prices.one_call(None, read, written)
        return prices.spend(self.target, prices.Usage(read, written, cached))

    def _failure(self, events: dict[str, dict[str, Any]], finished: ProgramResult) -> TurnError:
        error = events.get("turn.failed", {}).get("error")
        message = error.get("message") if isinstance(error, dict) else error
        reason = self.reason(message or finished.stderr.strip() or "its turn did not complete")
        is_temporary = bool(message and _TEMPORARY.search(reason))
        hint = " (`codex login`, or CODEX_API_KEY)"
        return self.error(finished.code, reason, is_temporary=is_temporary, hint=hint)


def _has_only_openai_key(environ: Mapping[str, str]) -> bool:
    """codex ignores that variable. A login comes first, since a key is billed by use."""
    login = settings_folder(environ, "CODEX_HOME", ".codex") / "auth.json"
    # With OPENAI_BASE_URL, the key is another server's.
    overriding = first_set(("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_BASE_URL"), environ)
    return bool(first_set(("OPENAI_API_KEY",), environ)) and not (overriding or login.exists())


def _installation(program: Path) -> Path:
    """The sandbox starts codex again, and npm keeps its binary in a package beside the launcher."""
    real = program.resolve()
    return next((folder for folder in reversed(real.parents) if folder.name == "@openai"), real)


def _toml_table(values: Mapping[str, object]) -> str:
    """An inline TOML table. A JSON string is also a TOML string."""
    return json.dumps(values, ensure_ascii=False, separators=(",", "="))


def _events(output: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each event by its type, and each finished item by the item's."""
    for line in output.split("\n"):
        event = as_dict(json_or_text(line))
        if event.get("type") == "item.completed":
            event = as_dict(event.get("item"))
        yield str(event.get("type")), event
