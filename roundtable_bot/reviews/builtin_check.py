"""Checks a change to the config or to a plan. `checks` and `ignore` cannot turn it off."""

from collections.abc import Iterator
from dataclasses import replace

from roundtable_bot.change.model import Change
from roundtable_bot.checks.base import Check
from roundtable_bot.config.checks import OWN_FILES_CHECK
from roundtable_bot.config.load import parse_config
from roundtable_bot.config.reading import InvalidFile
from roundtable_bot.core.reports import Place, Report
from roundtable_bot.render import render
from roundtable_bot.reviews.plan_files import Plan, is_plan, plan_name
from roundtable_bot.runner.trusted import TrustedBase, misnamed_config, unreadable_link


def builtin_checks(trusted: TrustedBase, change: Change, plan: Plan | None) -> list[Check]:
    reports = [*_config_faults(trusted, change), *_plan_faults(change, plan)]
    return [Check(OWN_FILES_CHECK, lambda *_: reports)] if reports else []


def _config_faults(trusted: TrustedBase, change: Change) -> Iterator[Report]:
    """After the merge a broken config would fail every review, its own repair included."""
    path, config = trusted.config_path, trusted.config
    written = [file.path for file in change.files.values() if file.kind != "deleted"]
    if other := misnamed_config(written, path):
        yield _report("config-name", other, "The config has the wrong file name", name=path)
    # The config may be a link to the file that changed.
    data, before = (tree.read(path, follow=True) for tree in (change.after, change.before))
    link = None if data is not None else unreadable_link(change.after, path)
    if link and (before or not unreadable_link(change.before, path)):
        problem = f"{link} is a submodule, or a symlink to no file of this repository."
        yield _report("config", link, "The config cannot be read", problem=problem)
    elif data != before:
        try:
            config = parse_config(data or b"", path)
        except InvalidFile as error:
            report = _report("config", path, "The config is invalid", problem=error)
            # Only the first error is named, so a dismissal must not cover the lines after it.
            last = len(change.after.lines(path) or ())
            yield replace(report, place=Place(path, error.line, last if error.line else None))
            return
    for name in config.context_files:
        in_head = change.after.read(name, follow=True) is not None
        newer_than_branch = change.before.read(name) is None and trusted.base.read(name) is not None
        if not in_head and not newer_than_branch:
            yield _report("context-file", name, f"The context file {name} is missing")


def _plan_faults(change: Change, plan: Plan | None) -> Iterator[Report]:
    if is_plan(change):
        return
    for file in change.files.values():
        own = plan is not None and plan_name(file.old_path or "") == plan.name
        if own or (plan_name(file.path) and file.kind != "deleted"):
            yield _report("plan", file.path, "A plan must change on its own, without code")


def _report(rule: str, path: str, title: str, **values: object) -> Report:
    body = render("review/builtin-check.md", rule=rule, **values).strip()
    return Report(
        OWN_FILES_CHECK, Place(path), "critical", title, body, rule=rule, key=f"{rule}:{path}"
    )
