"""The workflow files that `init --github` writes."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

from roundtable_bot.errors import UsageError
from roundtable_bot.log.local import LOG_BRANCH
from roundtable_bot.render import TEMPLATES, render

PLACEHOLDER = "OWNER/REPO@REF"
_FOLDER = Path(".github/workflows")
_MAIN, _RELAY, _MATRIX = "roundtable.yml", "roundtable-relay.yml", "review-matrix.yml"
# A job that calls a workflow has none of these.
_RUNNER = re.compile(
    r"^    (?:(?:runs-on|timeout-minutes|environment): .*|permissions: \{\}.*)\n", re.MULTILINE
)
_ACTION = re.compile(r"[\w-]+(/[\w.-]+)+@[\w./+-]+", re.ASCII)
_USES = re.compile(rf"id: roundtable\s+uses: ({_ACTION.pattern})")
_APP_KEY = re.compile(r"^[^#\n]*secrets\.ROUNDTABLE_APP_PRIVATE_KEY", re.MULTILINE)
_LOG_BRANCH = re.compile(
    r"""^[^#\n]*(?:log-branch|ROUNDTABLE_LOG_BRANCH)["']?: *["']?([\w./-]*)""", re.MULTILINE
)
_GITHUB_URL = re.compile(r"\w+://(?:[^/]*@)?github\.com/([^/]+/[^/]+?)(?:\.git)?/?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Variant:
    action: str
    matrix: bool
    app: bool

    def text(self, name: str) -> str:
        folder = "app/" if self.app and name != _MATRIX else ""
        template = _template(folder + name)
        if self.matrix and name == _MAIN:
            template = _RUNNER.sub("", template.partition("    steps:\n")[0])
            template += _template(f"{folder}matrix-call.txt")
        return template.replace(PLACEHOLDER, self.action)


class Workflows:
    """Raises UsageError rather than replace an edited file. The matrix and the App stay chosen.

    With `keep_edits`, an edited file is left alone instead, unless another variant is asked for.
    """

    def __init__(
        self,
        top: Path,
        *,
        action: str | None,
        force: bool,
        matrix: bool = False,
        app: bool = False,
        keep_edits: bool = False,
    ) -> None:
        if action is not None and not _ACTION.fullmatch(action):
            raise UsageError(
                f"--action must have the form {PLACEHOLDER}, where REF is a commit id or a tag, "
                f"but it is {action!r}."
            )
        self._top = top
        self._paths = {name: _place(top, name) for name in (_MAIN, _RELAY)}
        main = _read(top / self._paths[_MAIN])
        was_matrix, self.used_app = _MATRIX in main, bool(_APP_KEY.search(main))
        self.uses_app = app or self.used_app
        if matrix or was_matrix:
            self._paths[_MATRIX] = _FOLDER / _MATRIX
        self._present = {name: _read(top / path) for name, path in self._paths.items()}
        named = _USES.search(self._present[_MATRIX if was_matrix else _MAIN])
        before = _Variant(named[1] if named else PLACEHOLDER, was_matrix, self.used_app)
        asked = _Variant(action or before.action, matrix or was_matrix, self.uses_app)
        is_unnamed = asked.action == PLACEHOLDER and not action
        self._variant = replace(asked, action=installed_from()) if is_unnamed else asked

        # Naming another action is no edit, so the placeholder can be filled in by a second run.
        edited = [n for n, text in self._present.items() if text and text != before.text(n).strip()]
        self._kept = [] if force else edited
        if self._kept and not (keep_edits and asked == before):
            names = " and ".join(str(self._paths[name]) for name in edited)
            raise UsageError(
                f"No workflow was written, because it would replace your own {names}. "
                "Pass --force to replace it."
            )
        self.log_branch = log_branch_in(top) if _MAIN in self._kept else LOG_BRANCH

    def write(
        self, *, protected: bool = False, advisory: bool = False, unstored: object = None
    ) -> str:
        """Returns what to do next. The arguments say how far the set-up on GitHub has come."""
        with _naming_the_file():
            (self._top / _FOLDER).mkdir(parents=True, exist_ok=True)
            files = {path: self._write(name) for name, path in self._paths.items()}
        return render(
            "workflows/next-steps.txt",
            files=files,
            action=self._variant.action,
            placeholder=PLACEHOLDER,
            app=self.uses_app,
            protected=protected,
            advisory=advisory,
            unstored=unstored,
        )

    def _write(self, name: str) -> str:
        text = self._variant.text(name)
        if name in self._kept:
            return "Left as you edited it:"
        if self._present[name] == text.strip():
            return "Already up to date:"
        (self._top / self._paths[name]).write_text(text, encoding="utf-8", newline="\n")
        return "Wrote"


def log_branch_in(top: Path) -> str | None:
    """The log's branch as the workflow names it. None if that is an expression."""
    found = _LOG_BRANCH.search(_read(top / _place(top, _MAIN)))
    return (found[1] or None) if found else LOG_BRANCH


@contextmanager
def _naming_the_file() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"Cannot write the workflows: {error.filename}: {error.strerror}. "
            f"Make {_FOLDER} a folder that you may write to, and run this again."
        ) from error


def _place(top: Path, name: str) -> Path:
    """GitHub runs `.yaml` files too, and a second copy would double every run."""
    renamed = (_FOLDER / name).with_suffix(".yaml")
    return renamed if (top / renamed).exists() else _FOLDER / name


def _read(path: Path) -> str:
    with _naming_the_file():
        return (
            path.read_text(encoding="utf-8-sig", errors="replace").strip() if path.exists() else ""
        )


def _template(name: str) -> str:
    # Not through Jinja, whose braces are also GitHub's.
    return (TEMPLATES / "workflows" / name).read_text(encoding="utf-8")


def installed_from() -> str:
    """The GitHub commit that pip or uv recorded as this copy's source, or the placeholder."""
    for distribution in metadata.distributions(name="roundtable-bot"):
        source = json.loads(distribution.read_text("direct_url.json") or "{}")
        if "vcs_info" in source and (found := _GITHUB_URL.fullmatch(source["url"])):
            return f"{found[1]}@{source['vcs_info']['commit_id']}"
    return PLACEHOLDER
