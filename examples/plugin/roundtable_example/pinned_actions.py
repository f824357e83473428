"""`checks: [pinned-actions]` reports workflow steps that use an action by a tag or a branch."""

import re
from collections.abc import Iterator

from roundtable_bot.plugins import CheckedFile, CheckFinding

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml|(.*/)?action\.ya?ml")
_USES = re.compile(r"""[\s-]*uses:\s*["']?(?P<action>\w[\w./-]*)@(?P<ref>[^\s"'#]+)""")
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{40}")


def check(files: list[CheckedFile]) -> Iterator[CheckFinding]:
    for file in files:
        if not _WORKFLOW.fullmatch(file.path):
            continue
        for number in file.added_lines:
            uses = _USES.match(file.lines[number - 1])
            if uses and not _COMMIT_ID.fullmatch(uses["ref"]):
                yield CheckFinding(
                    path=file.path,
                    line=number,
                    rule="unpinned-action",
                    severity="high",
                    title=f"{uses['action']} is not pinned to a commit",
                    body=f"Its owner can move `{uses['ref']}` to other code. Use a full commit id.",
                )
