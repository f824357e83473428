"""The results of another analyser that this change brought in."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from roundtable_bot.change.model import Change, FileChange
from roundtable_bot.checks.base import BODY_LENGTH, TITLE_LENGTH, ReportKeys
from roundtable_bot.checks.sarif.blame import Blamer
from roundtable_bot.checks.sarif.failures import require_compiled
from roundtable_bot.checks.sarif.paths import PathResolver
from roundtable_bot.checks.sarif.schema import Component, Rule, SarifResult, SarifRun
from roundtable_bot.core.reports import Place, Report, Severity, rank
from roundtable_bot.core.text import shortened

_LEVELS: dict[str, Severity] = {"error": "high", "warning": "medium", "note": "low", "none": "low"}
_SCORES: tuple[tuple[float, Severity], ...] = ((9, "critical"), (7, "high"), (4, "medium"))


def reports(
    source: str, runs: list[SarifRun], top: Path | None, change: Change, files: Sequence[FileChange]
) -> list[Report]:
    """`top` is the top folder of the checkout that holds the SARIF file."""
    paths, keys = PathResolver(change, top), ReportKeys()
    blamer = Blamer(change, files, paths)
    found: list[Report] = []
    for run in runs:
        own = list(_run_reports(source, run, blamer, keys))
        require_compiled(run, own, source.removeprefix("sarif:"))
        found += own
    if unknown := list(paths.unknown):
        body = (
            f"{len(unknown)} of its paths, such as {shortened(unknown[0], 200)}, match no file at "
            "the head. If they should, run the analyser from the repository's top folder."
        )
        title = "Some results name files that are not in the repository"
        rule = "unknown-path"
        found.append(Report(source, Place(), "low", title, body, rule=rule, key=keys.next(rule)))
    return found


def _is_active(result: SarifResult) -> bool:
    statuses = {suppression.status for suppression in result.suppressions or ()}
    return (
        result.kind in ("fail", "open", "review")
        and result.baseline_state not in ("unchanged", "absent")
        and statuses != {"accepted"}
    )


def _run_reports(source: str, run: SarifRun, blamer: Blamer, keys: ReportKeys) -> Iterator[Report]:
    rules, tool = _Rules(run), run.tool.driver.name
    for result in filter(_is_active, run.results):
        rule, message, severity = rules.describe(result)
        title = shortened(_title(message), TITLE_LENGTH)
        text = f"{shortened(message, BODY_LENGTH)}\n\nReported by {tool}, rule {rule}."
        for blame in blamer.blame(run, result, message, rank(severity) >= rank("high")):
            # Messages often quote line numbers.
            key = keys.next(tool, blame.place.path or "", rule, re.sub(r"\b\d+\b", "", title))
            capped, body = min(severity, blame.at_most, key=rank), f"{text} {blame.note}".rstrip()
            yield Report(source, blame.place, capped, title, body, rule=rule, key=key)


class _Rules:
    """Fills in what a result leaves to its rule."""

    def __init__(self, run: SarifRun) -> None:
        self._tool = run.tool
        components = (*run.tool.extensions, run.tool.driver)
        self._by_id = {rule.id: rule for part in components for rule in part.rules or () if rule.id}
        self._overrides = {
            self._find(self._tool.driver, each.descriptor.index, each.descriptor.id).id: level
            for invocation in run.invocations or ()
            for each in invocation.rule_configuration_overrides
            if (level := each.configuration.level)
        }

    def describe(self, result: SarifResult) -> tuple[str, str, Severity]:
        """The name of its rule, its message and its severity."""
        extension = result.rule.tool_component.index if result.rule.tool_component else -1
        extensions = self._tool.extensions
        component = extensions[extension] if 0 <= extension < len(extensions) else self._tool.driver
        rule_id = result.rule_id or result.rule.id
        rule = self._find(component, max(result.rule_index, result.rule.index), rule_id)
        name = rule_id or rule.id or "result"
        return name, _message(result, rule, component) or name, self._severity(result, rule)

    def _find(self, component: Component, index: int, rule_id: str | None) -> Rule:
        rules = component.rules or []
        if rule_id in self._by_id:
            return self._by_id[rule_id]
        return rules[index] if 0 <= index < len(rules) else Rule(id=rule_id)

    def _severity(self, result: SarifResult, rule: Rule) -> Severity:
        if result.kind != "fail":
            return "low"
        for properties in (result.properties, rule.properties):
            score = str((properties or {}).get("security-severity"))
            if re.fullmatch(r"\d{1,2}(\.\d+)?", score) and float(score) > 0:
                return next((name for least, name in _SCORES if float(score) >= least), "low")
        default = rule.default_configuration.level if rule.default_configuration else None
        return _LEVELS[result.level or self._overrides.get(rule.id) or default or "warning"]


def _title(message: str) -> str:
    # Trivy writes a list of fields, of which the first is only the file's name.
    field = re.search(r"(?m)^Message: (.+)", message) if message.startswith("Artifact: ") else None
    return (field[1] if field else message.partition("\n")[0]).strip()


def _message(result: SarifResult, rule: Rule, component: Component) -> str:
    message = result.message
    name = message.id or ""
    template = rule.message_strings.get(name) or component.global_message_strings.get(name)
    sources = filter(None, (message, template, rule.short_description))
    text = next(filter(None, (source.text or source.markdown for source in sources)), "")
    if message.arguments:
        values = {f"{{{index}}}": value for index, value in enumerate(message.arguments)}
        values |= {"{{": "{", "}}": "}"}
        text = re.sub(
            r"\{\{|\}\}|\{\d+\}",
            lambda match: shortened(values.get(match[0], match[0]), BODY_LENGTH),
            shortened(text, BODY_LENGTH),
        )
    return text.strip()
