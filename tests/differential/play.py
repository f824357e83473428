"""Playing a history against a driver, and shrinking one that fails."""

from dataclasses import dataclass, field, fields, replace

from tests.differential.oracle import Failure, Oracle
from tests.differential.project import Project
from tests.differential.steps import Detour, Dismiss, Review


@dataclass
class Result:
    # The first failure of each kind, with the number of steps that led to it.
    failures: dict = field(default_factory=dict)
    verdicts: list = field(default_factory=list)
    # One line for each step, with what came of it.
    story: list = field(default_factory=list)


def play(steps, new_driver):
    project, oracle, result, findings = Project(), Oracle(), Result(), []
    with new_driver() as driver:
        for number, step in enumerate(steps, 1):
            failures, outcome = [], ""
            if isinstance(step, Review):
                change = step.change(project)
                report, readings = driver.review(project, change, step)
                failures = oracle.reviewed(change, step, report, readings)
                findings = report["findings"]
                result.verdicts.append(report["verdict"])
                outcome = ", ".join([report["verdict"], *map(_described, findings)])
            elif isinstance(step, Dismiss):
                chosen = step.choose(findings)
                refusals = filter(None, [driver.dismiss(found["id"]) for found in chosen])
                failures = [Failure("a dismissal is refused", why) for why in refusals]
                if findings:
                    oracle.dismissing(chosen, all_blockers=step.index is None)
                findings = [found for found in findings if found not in chosen]
                outcome = ", ".join(found["id"] for found in chosen) or "there is none"
            elif isinstance(step, Detour):
                dismissed, errors = driver.detour(project, step.kind)
                oracle.dismissing_at_hook(project.head, dismissed)
                failures = [Failure("a detour fails", why) for why in errors]
                outcome = ", ".join(map(_described, dismissed))
            else:
                step.apply(project)
            result.story.append(f"{number:3}. {step}" + (outcome and f"\n       -> {outcome}"))
            for failure in failures:
                result.failures.setdefault(failure.kind, (failure, number))
    return result


def _described(found):
    place = ":".join(str(part) for part in (found["path"], found["line"]) if part)
    return f"{found['id']} {found['status']} ({place or 'the whole change'})"


def shrink(steps, kind, new_driver):
    """Fewer and plainer steps that still fail in this way."""
    shrunk = True
    while shrunk:
        shrunk = False
        for index in reversed(range(len(steps))):
            for simpler in _simplifications(steps, index):
                candidate = [*steps[:index], *simpler(steps[index]), *steps[index + 1 :]]
                if candidate != steps and (
                    failed := play(candidate, new_driver).failures.get(kind)
                ):
                    gone = failed[1] < len(steps)
                    steps, shrunk = candidate[: failed[1]], True
                    if gone:
                        break
    return steps


def _simplifications(steps, index):
    if index < len(steps) - 1:
        yield lambda step: []
    if index < len(steps) and isinstance(steps[index], Review):
        for option in fields(Review):
            yield lambda step, option=option: [replace(step, **{option.name: option.default})]
