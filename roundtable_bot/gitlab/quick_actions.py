"""GitLab runs a line such as `/approve` in a note or a description as a command of its writer."""

import re

_COMMAND_START = re.compile(r"(\A\s*|^)(?=/\w)", re.MULTILINE)


def without_quick_actions(text: str) -> str:
    """Code blocks are not spared, since versions of GitLab disagree on where one ends."""
    # GitLab drops carriage returns before it looks for commands.
    return _COMMAND_START.sub("\\1\u200b", text.replace("\r", ""))
