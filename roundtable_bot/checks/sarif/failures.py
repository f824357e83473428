"""Signs in a SARIF file that its analyser did not finish."""

from collections.abc import Iterator, Sequence

from roundtable_bot.checks.sarif.schema import Invocation, Notification, Reference, SarifRun
from roundtable_bot.core.reports import Report, rank
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import TurnError

_CAUSE_LENGTH = 400


def require_finished(runs: Sequence[SarifRun], file: str) -> None:
    for run in runs:
        if any(map(run.external_property_file_references.get, ("results", "invocations"))):
            raise TurnError(
                f"{file} keeps part of its run in other files, which are not read. "
                "Have the analyser write a single file."
            )
        for invocation in (*(run.invocations or ()), run.conversion.invocation):
            cause = next(_causes(run, invocation), None)
            if cause or not invocation.execution_successful:
                raise _failed(run, file, cause)


def require_compiled(run: SarifRun, reports: Sequence[Report], file: str) -> None:
    """golangci-lint runs no linter on code that does not compile, and says so only in a result."""
    rule = "typecheck"
    errors = [result for result in run.results if result.rule_id == rule]
    blocked = any(
        report.rule == rule and rank(report.severity) >= rank("high") for report in reports
    )
    if run.tool.driver.name == "golangci-lint" and errors and not blocked:
        raise _failed(run, file, errors[0].message.text)


def _failed(run: SarifRun, file: str, cause: str | None) -> TurnError:
    detail = f" ({shortened(' '.join(cause.split()), _CAUSE_LENGTH)})" if cause else ""
    return TurnError(
        f"{file} says that {run.tool.driver.name} failed{detail}, so its results are incomplete. "
        "Fix that run and review again."
    )


def _causes(run: SarifRun, invocation: Invocation) -> Iterator[str]:
    """An exit code is no sign of failure: most analysers exit with 1 when they find something."""
    for notification in (
        *invocation.tool_configuration_notifications,
        *invocation.tool_execution_notifications,
    ):
        if _level(run, invocation, notification) == "error":
            message = notification.message
            yield message.text or message.markdown or notification.descriptor.id or "an error"
    if invocation.process_start_failure_message:
        yield invocation.process_start_failure_message
    if signal := invocation.exit_signal_name or invocation.exit_signal_number:
        yield f"stopped by signal {signal}"


def _level(run: SarifRun, invocation: Invocation, notification: Notification) -> str:
    """Its own level, or else the one that the run or the tool sets for its kind."""
    if notification.level:
        return notification.level
    name = _descriptor_id(run, notification.descriptor)
    overrides = invocation.notification_configuration_overrides
    levels = [o.configuration.level for o in overrides if _descriptor_id(run, o.descriptor) == name]
    levels += [
        kind.default_configuration.level
        for component in (run.tool.driver, *run.tool.extensions)
        for kind in component.notifications
        if kind.id == name and kind.default_configuration
    ]
    return next(filter(None, levels), "error" if notification.exception else "warning")


def _descriptor_id(run: SarifRun, reference: Reference) -> str | None:
    kinds = run.tool.driver.notifications
    listed = kinds[reference.index].id if 0 <= reference.index < len(kinds) else None
    return reference.id or listed
