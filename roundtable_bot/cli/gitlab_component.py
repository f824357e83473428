"""The CI component that `init --gitlab` writes."""

import re
from pathlib import Path

from roundtable_bot.cli.workflows import PLACEHOLDER, installed_from
from roundtable_bot.errors import UsageError
from roundtable_bot.render import TEMPLATES, render

# GitLab looks for a project's components in this folder.
COMPONENT = "templates/roundtable.yml"
CI_FILE = ".gitlab-ci.yml"

_GITHUB = "https://github.com/"
_SOURCE = re.compile(r"(https://[\w.:-]+/)?[\w.-]+(/[\w.-]+)+@[\w./+-]+", re.ASCII)
_INSTALLS = re.compile(rf"default: ({_SOURCE.pattern})")


class GitLabComponent:
    """Raises UsageError rather than replace an edited file."""

    def __init__(self, top: Path, *, source: str | None, force: bool) -> None:
        if source is not None and not _SOURCE.fullmatch(source):
            raise UsageError(
                f"--action must have the form {PLACEHOLDER}, for a repository on GitHub, or "
                f"https://HOST/{PLACEHOLDER}, but it is {source!r}."
            )
        self._top, self._present = top, _read(top / COMPONENT)
        named = _INSTALLS.search(self._present)
        before = named[1].removeprefix(_GITHUB) if named else PLACEHOLDER
        self._source = source or (installed_from() if before == PLACEHOLDER else before)
        if self._present not in ("", _text(before).strip()) and not force:
            raise UsageError(
                f"Nothing was written, because it would replace your own {COMPONENT}. "
                "Pass --force to replace it."
            )

    def write(self) -> str:
        """Returns what to do next. A CI file that is there is never changed."""
        text, path, ci_file = _text(self._source), self._top / COMPONENT, self._top / CI_FILE
        is_new = not ci_file.exists()
        try:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="\n")
            if is_new:
                ci_file.write_text(f"include:\n  - local: {COMPONENT}\n", "utf-8", newline="\n")
        except OSError as error:
            raise UsageError(
                f"Cannot write the component: {error.filename}: {error.strerror}. "
                "Make `templates` a folder that you may write to, and run this again."
            ) from error
        return render(
            "workflows/gitlab/next-steps.txt",
            outcome="Already up to date:" if self._present == text.strip() else "Wrote",
            path=COMPONENT,
            wrote_ci_file=is_new,
            is_included=re.search(f"(?m)^[^#\n]*{re.escape(COMPONENT)}", _read(ci_file)),
            action=self._source,
            placeholder=PLACEHOLDER,
        )


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace").strip()
    except OSError:
        return ""


def _text(source: str) -> str:
    template = (TEMPLATES / "workflows/gitlab/roundtable.yml").read_text(encoding="utf-8")
    return template.replace(_GITHUB + PLACEHOLDER, source if "://" in source else _GITHUB + source)
