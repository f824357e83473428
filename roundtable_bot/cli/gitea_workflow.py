"""The workflow file that `init --gitea` writes."""

import json
import re
from pathlib import Path

from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.workflows import PLACEHOLDER, installed_from
from roundtable_bot.errors import UsageError
from roundtable_bot.render import TEMPLATES, render

_GITHUB = "https://github.com/"
_ACTION = re.compile(r"(https?://[\w.:-]+/)?[\w.-]+(/[\w.-]+)+@[\w./+-]+", re.ASCII)
_USES = re.compile(rf"id: roundtable\s+uses: ({_ACTION.pattern})")
_BRANCH = re.compile(r'branches: \["([^"\\]+)"\]')


class GiteaWorkflow:
    """Raises UsageError rather than replace an edited file."""

    def __init__(self, clone: Repository, top: Path, *, action: str | None, force: bool) -> None:
        if action is not None and not _ACTION.fullmatch(action):
            raise UsageError(
                f"--action must have the form {PLACEHOLDER}, for an action on GitHub, or "
                f"https://HOST/{PLACEHOLDER}, but it is {action!r}."
            )
        self._top, self._path = top, _place(top)
        try:
            self._present = (top / self._path).read_text("utf-8-sig", errors="replace").strip()
        except OSError:
            self._present = ""
        named, branch = _USES.search(self._present), _BRANCH.search(self._present)
        before = named[1].removeprefix(_GITHUB) if named else PLACEHOLDER
        self._action = action or (installed_from() if before == PLACEHOLDER else before)
        self._branch = branch[1] if branch else _default_branch(clone)
        if self._present not in ("", self._text(before).strip()) and not force:
            raise UsageError(
                f"No workflow was written, because it would replace your own {self._path}. "
                "Pass --force to replace it."
            )

    def write(self) -> str:
        """Returns what to do next."""
        text, path = self._text(self._action), self._top / self._path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="\n")
        except OSError as error:
            raise UsageError(
                f"Cannot write the workflow: {error.filename}: {error.strerror}. "
                f"Make {self._path.parent} a folder that you may write to, and run this again."
            ) from error
        return render(
            "workflows/gitea/next-steps.txt",
            outcome="Already up to date:" if self._present == text.strip() else "Wrote",
            path=self._path,
            action=self._action,
            placeholder=PLACEHOLDER,
            branch=self._branch,
        )

    def _text(self, action: str) -> str:
        # Not through Jinja, whose braces are also the runner's.
        template = (TEMPLATES / "workflows/gitea/roundtable.yml").read_text(encoding="utf-8")
        url = action if "://" in action else _GITHUB + action
        branch = json.dumps(self._branch, ensure_ascii=False)
        return template.replace(_GITHUB + PLACEHOLDER, url).replace("DEFAULT_BRANCH", branch)


def _place(top: Path) -> Path:
    """A server reads only the first of these folders, so a new one would turn the others off."""
    folders = [Path(f".{host}/workflows") for host in ("forgejo", "gitea", "github")]
    folder = next((folder for folder in folders if (top / folder).is_dir()), folders[1])
    renamed = folder / "roundtable.yaml"
    return renamed if (top / renamed).exists() else folder / "roundtable.yml"


def _default_branch(clone: Repository) -> str:
    """The remote's, as of cloning, or else the branch that is checked out."""
    refs = ("refs/remotes/origin/HEAD",)
    remote = clone.git("for-each-ref", "--format=%(symref:lstrip=3)", *refs).decode().strip()
    return remote or clone.git("branch", "--show-current").decode().strip() or "main"
