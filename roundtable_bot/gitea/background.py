"""A pull request's linked issues and failed CI checks, from its description and its statuses."""

import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from roundtable_bot.pulls.host import STATUS_NAME, Issue, Pull, Rejected
from roundtable_bot.reviews.background import MOST_ISSUES, Background, Excerpt

# Gitea's default keywords. An issue of another repository may have other readers.
_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #([0-9]{1,9})\b", re.IGNORECASE
)


def read_background(
    pull: Pull, read_issue: Callable[[int], Issue], statuses: list[Any], workflow: str
) -> Background:
    numbers = list(dict.fromkeys(map(int, _CLOSES.findall(pull.description))))
    issues = []
    for number in numbers[:MOST_ISSUES]:
        try:
            issue = read_issue(number)
        except Rejected:
            continue
        issues.append(Excerpt(f"{issue.reference}: {issue.title}", issue.body))
    # A job's status is named "WORKFLOW / JOB (EVENT)". Gitea may give `workflow` as a file name.
    ours = (f"{workflow.lower()} / ", f"{PurePath(workflow.lower()).stem} / ")
    failed = [
        Excerpt(data["context"], data["description"])
        for data in sorted(statuses, key=lambda data: data["context"])
        if data["status"] in ("failure", "error")
        and data["context"] != STATUS_NAME
        and not data["context"].lower().startswith(ours)
    ]
    notes = ("Reviewers are not shown every linked issue.",) if len(issues) < len(numbers) else ()
    return Background(tuple(issues), tuple(failed), notes=notes)
