"""`Repository`: finding a git repository, running git in it, and reading its objects and refs."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from roundtable_bot.change.objects import GitObject, ObjectReader
from roundtable_bot.change.process import LOCATION_VARIABLES, GitFailed, GitProcess, load_gitpython
from roundtable_bot.errors import RoundtableError, UsageError

__all__ = ["GitFailed", "GitObject", "Repository"]

# Git holds a ref's lock for milliseconds.
_STALE_LOCK_SECONDS = 5
_DESCRIPTION_MAX_COMMITS = 100
_DESCRIPTION_MAX_BYTES = 20_000
# Such names end `cat-file` if they name nothing, or depend on state that it reads only once.
_REVISION_SYNTAX = re.compile(r"[:~^]|@\{")


@dataclass(frozen=True, slots=True)
class BranchRef:
    commit: str
    # The ref that it points to, if it is symbolic like `refs/remotes/origin/HEAD`.
    target: str
    checked_out: bool


class Repository(ObjectReader):
    def __init__(
        self, git_dir: Path, top: Path | None, env: Mapping[str, str], *, cached: bool = False
    ) -> None:
        super().__init__(top or git_dir, env)
        # The folder that all worktrees share.
        self.git_dir = git_dir
        self.top = top
        self._answers: dict[tuple[str, ...], str | None] | None = {} if cached else None

    @classmethod
    def discover(cls, folder: Path, *, cached: bool = False) -> "Repository":
        """The repository that git would use in this folder.

        With `cached`, each `query` runs only once, so the config and the list of branches never
        change. That suits a single review, and not a server or a command that moves branches.
        """
        folder = folder.resolve()
        inherited = {name: os.environ[name] for name in LOCATION_VARIABLES if name in os.environ}
        here = Path.cwd() if inherited else None
        try:
            own_dir, git_dir, top = _locate(folder, inherited if folder == here else {})
        except GitFailed as error:
            if "not a git repository" not in error.stderr:
                raise UsageError(f"git cannot open {folder}: {error.stderr}") from error
            raise UsageError(
                f"{folder} is not in a git repository. Run this inside one, or `git init` first."
            ) from error
        env = inherited if here and here.is_relative_to(top or git_dir) else {}
        env["GIT_DIR"] = str(own_dir)
        if top:
            env["GIT_WORK_TREE"] = str(top)
        return cls(git_dir, top, env, cached=cached)

    @classmethod
    def create_bare(cls, folder: Path) -> "Repository":
        """Open the bare repository there, which is made if need be."""
        folder = folder.resolve()
        if not (folder / "HEAD").exists():
            try:
                _create_bare(folder)
            except OSError as error:
                raise RoundtableError(
                    f"Cannot make a git repository at {folder}: {error.strerror}. "
                    "It must be a new or empty folder that you can write to."
                ) from error
        return cls(folder, None, {"GIT_DIR": str(folder)})

    def git(
        self,
        *args: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        limit: int | None = None,
    ) -> bytes:
        """Run git and return what it printed. With `limit`, stop it after that many bytes."""
        return self.start(*args, env=env).finish(stdin, timeout, limit)

    def query(self, *args: str) -> str | None:
        """The output of a read-only git command, or None if it says "there is none" by exit 1."""
        answers = {} if self._answers is None else self._answers
        if args not in answers:
            try:
                answers[args] = self.git(*args).decode(errors="surrogateescape").removesuffix("\n")
            except GitFailed as error:
                if error.status != 1:
                    raise
                answers[args] = None
        return answers[args]

    def git_path(self, name: Literal["index", "objects", "MERGE_HEAD"]) -> Path:
        """Where git keeps one of its own files, as `git rev-parse --git-path` would say."""
        variable = {"index": "GIT_INDEX_FILE", "objects": "GIT_OBJECT_DIRECTORY"}.get(name, "")
        folder = self.git_dir if name == "objects" else Path(self._env["GIT_DIR"])
        return self._folder / (self._env.get(variable) or folder / name)

    def resolve(self, ref: str) -> str | None:
        """The id of the commit that `ref` names."""
        if not ref or ref.startswith("-") or "\0" in ref:
            return None
        if not _REVISION_SYNTAX.search(ref):
            commit = self.read_object(f"{ref}^{{commit}}")
            return commit.id if commit else None
        try:
            found = self.query("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        except GitFailed:
            # Forms such as `@{upstream}` end git when they name nothing.
            if "@{" in ref or ":" in ref:
                return None
            raise
        return found if found and re.fullmatch("[0-9a-f]+", found) else None

    def branches(self) -> dict[str, BranchRef]:
        """Local and remote-tracking branches, by full ref name."""
        fields = "--format=%(refname):%(objectname):%(symref):%(HEAD)"
        listing = self.query("for-each-ref", fields, "refs/heads", "refs/remotes") or ""
        rows = (line.split(":") for line in listing.split("\n") if line)
        return {ref: BranchRef(commit, target, mark == "*") for ref, commit, target, mark in rows}

    def current_branch(self) -> str | None:
        """None if HEAD is detached, or its branch has no commit yet."""
        ref = next((ref for ref, branch in self.branches().items() if branch.checked_out), None)
        return printable(ref.removeprefix("refs/heads/")) if ref else None

    def config(self) -> dict[str, list[str]]:
        """The values of each setting. Of a key, all but the subsection is in lower case."""
        values: dict[str, list[str]] = {}
        for record in (self.query("config", "--list", "-z") or "").split("\0")[:-1]:
            key, _, value = record.partition("\n")
            values.setdefault(key, []).append(value)
        return values

    def remotes(self) -> list[str]:
        found = (re.fullmatch(r"remote\.(.+)\.[^.]+", key) for key in self.config())
        return sorted({match[1] for match in found if match})

    def user_name(self) -> str | None:
        return printable(self.config().get("user.name", [""])[-1]) or None

    def commit_messages(self, base: str, head: str) -> str:
        """A description to show: the messages of the latest commits, merges apart, cut to size."""
        own = [message for ids, message in self._log(base, head) if len(ids) <= 2]
        text = "\n\n".join(filter(None, own[-_DESCRIPTION_MAX_COMMITS:]))
        return text.encode()[:_DESCRIPTION_MAX_BYTES].decode(errors="ignore")

    def all_commit_messages(self, base: str, head: str) -> list[str]:
        """The whole message of every commit that `head` has and `base` lacks, oldest first."""
        return [message for _, message in self._log(base, head) if message]

    def commits_and_parents(self, base: str, head: str) -> list[str]:
        """The commits that `head` has and `base` lacks, and those that they were made on."""
        return list(dict.fromkeys(each for ids, _ in self._log(base, head) for each in ids))

    def _log(self, base: str, head: str) -> list[tuple[list[str], str]]:
        """For each commit, its id with those of its parents, and its message."""
        walk = ("rev-list", "--reverse", "--parents", "--format=%B%x00", "--end-of-options")
        output = "" if base == head else self.query(*walk, f"{base}..{head}", "--") or ""
        text = output.encode(errors="surrogateescape").decode(errors="replace")
        # Each entry starts with the line "commit ID PARENT...".
        entries = (entry.lstrip("\n").partition("\n") for entry in text.split("\0")[:-1])
        return [(header.split()[1:], message.strip()) for header, _, message in entries]


def printable(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _locate(folder: Path, env: Mapping[str, str]) -> tuple[Path, Path, Path | None]:
    """The worktree's own git folder, the shared one, and the top of the working tree."""
    questions = ("--is-inside-work-tree", "--absolute-git-dir", "--git-common-dir", "--show-cdup")
    output = GitProcess(folder, ("rev-parse", *questions), env).finish()
    inside, own_dir, git_dir, *up = os.fsdecode(output).split("\n")
    top = (folder / up[0]).resolve() if inside == "true" else None
    if top and "GIT_DIR" in env and "GIT_WORK_TREE" not in env:
        # git takes the current folder for the top, which is wrong once a hook has moved down.
        top = next((each for each in (top, *top.parents) if _links_to(each, own_dir)), top)
    return Path(own_dir), (folder / git_dir).resolve(), top


def _links_to(folder: Path, git_dir: str) -> bool:
    linked = load_gitpython().repo.fun.find_submodule_git_dir(str(folder / ".git"))
    return linked is not None and Path(linked).resolve() == Path(git_dir).resolve()


def _create_bare(folder: Path) -> None:
    """Create it in a temporary folder and rename that, since several processes may race."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        made = Path(scratch, "new")
        init = ("init", "--quiet", "--bare", "--template=", str(made))
        GitProcess(folder.parent, init, {}).finish()
        try:
            made.rename(folder)
        except OSError:
            if not (folder / "HEAD").exists():
                raise


def wait_for_ref_lock(repository: Repository, ref: str, failure: GitFailed) -> bool:
    """If a lock caused the failure, wait until it is freed or is old enough to break."""
    lock = repository.git_dir / f"{ref}.lock"
    was_killed = failure.status < 0
    # Git may speak another language, so the lock itself counts too.
    if was_killed or not (lock.exists() or "File exists" in failure.stderr):
        return False
    with suppress(FileNotFoundError):
        while abs(time.time() - lock.stat().st_mtime) < _STALE_LOCK_SECONDS:
            time.sleep(0.02)
        lock.unlink()
    return True
