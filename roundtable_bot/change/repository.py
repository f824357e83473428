"""A git repository, read through plumbing."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change.objects import GitObject, ObjectReader
from roundtable_bot.change.process import LOCATION_VARIABLES, GitFailed, GitProcess
from roundtable_bot.errors import RoundtableError, UsageError

__all__ = ["GitFailed", "GitObject", "Repository"]

_MESSAGES_MAX_COMMITS = 100
_MESSAGES_MAX_BYTES = 20_000
_FULL_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


class Repository:
    def __init__(self, git_dir: Path, top: Path | None, env: Mapping[str, str]) -> None:
        # The folder that all worktrees share.
        self.git_dir = git_dir
        self.top = top
        self._env = dict(env)
        self._options = ("-C", str(top or git_dir))
        options, variables = self._options, self._env
        self._objects = ObjectReader(
            lambda: GitProcess(options, ("cat-file", "--batch"), variables)
        )

    @classmethod
    def discover(cls, folder: Path) -> "Repository":
        """The repository that git would use in this folder."""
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
        return cls(git_dir, top, env)

    @classmethod
    def create_bare(cls, folder: Path) -> "Repository":
        """Open the bare repository there, which is made if need be."""
        folder = folder.resolve()
        if not (folder / "HEAD").exists():
            try:
                _initialise(folder)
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
        process = GitProcess(self._options, args, {**self._env, **(env or {})})
        return process.finish(stdin, timeout, limit)

    def git_or_none(self, *args: str) -> str | None:
        """The answer of a git command that says "there is none" by exiting with 1."""
        try:
            return self.git(*args).decode(errors="surrogateescape").removesuffix("\n")
        except GitFailed as error:
            if error.status == 1:
                return None
            raise

    def git_path(self, name: str) -> Path:
        """Where git keeps a file of its own, such as `index`."""
        path = self.git("rev-parse", "--path-format=absolute", "--git-path", name)
        return Path(os.fsdecode(path[:-1]))

    def read_object(self, name: str) -> GitObject | None:
        """By id, ref or `commit:path`. A ref is looked up afresh each time."""
        return self._objects.read(name)

    def blob(self, blob_id: str) -> bytes:
        """A blob that a tree lists, and whose absence is therefore damage."""
        found = self._objects.read_by_id(blob_id)
        if found is None:
            raise RoundtableError(
                f"The repository lacks object {blob_id}. Run `git fsck`, or fetch or clone again."
            )
        return found.data

    def resolve(self, ref: str) -> str | None:
        """The id of the commit that `ref` names."""
        if not ref or ref.startswith("-") or "\0" in ref:
            return None
        # An id needs no process of its own.
        known = self.read_object(ref) if _FULL_ID.fullmatch(ref) else None
        if known and known.type == "commit":
            return known.id
        try:
            found = self.git_or_none("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        except GitFailed:
            # Forms such as `@{upstream}` end git when they name nothing.
            if "@{" in ref or ":" in ref:
                return None
            raise
        return found if found and re.fullmatch("[0-9a-f]+", found) else None

    def current_branch(self) -> str | None:
        ref = self.git_or_none("symbolic-ref", "--quiet", "HEAD")
        return _printable(ref.removeprefix("refs/heads/")) if ref else None

    def commit_messages(self, base: str, head: str) -> str:
        """A description to show: the messages of the latest commits, cut to size."""
        limits = ("--no-merges", f"--max-count={_MESSAGES_MAX_COMMITS}")
        return "\n\n".join(self._messages(base, head, limits, _MESSAGES_MAX_BYTES))

    def all_commit_messages(self, base: str, head: str) -> list[str]:
        """The whole message of every commit that `head` has and `base` lacks, oldest first."""
        return self._messages(base, head, (), None)

    def _messages(
        self, base: str, head: str, options: tuple[str, ...], limit: int | None
    ) -> list[str]:
        walk = ("rev-list", "--reverse", *options, "--format=%B%x00", "--end-of-options")
        text = self.git(*walk, f"{base}..{head}", "--", limit=limit).decode(errors="replace")
        # Each entry starts with the line "commit ID".
        entries = (entry.lstrip("\n").partition("\n")[2].strip() for entry in text.split("\0"))
        return list(filter(None, entries))

    def user_name(self) -> str | None:
        name = self.git_or_none("config", "--get", "user.name")
        return _printable(name) if name else None

    def close(self) -> None:
        self._objects.close()


def _printable(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _locate(folder: Path, env: Mapping[str, str]) -> tuple[Path, Path, Path | None]:
    """The worktree's own git folder, the shared one, and the top of the working tree."""

    def rev_parse(*args: str) -> str:
        process = GitProcess(("-C", str(folder)), ("rev-parse", *args), env)
        return os.fsdecode(process.finish(None, None, None))

    facts = rev_parse(
        "--is-inside-work-tree", "--absolute-git-dir", "--git-common-dir", "--show-cdup"
    )
    inside, own_dir, git_dir, *up = facts.split("\n")
    top = (folder / up[0]).resolve() if inside == "true" else None
    if top and "GIT_DIR" in env and "GIT_WORK_TREE" not in env:
        # git takes the current folder for the top, which is wrong once a hook has moved down.
        top = next((each for each in (top, *top.parents) if _links_to(each, own_dir)), top)
    return Path(own_dir), (folder / git_dir).resolve(), top


def _links_to(folder: Path, git_dir: str) -> bool:
    link = folder / ".git"
    if link.is_file():
        link = folder / os.fsdecode(link.read_bytes()).removeprefix("gitdir: ").strip()
    return link.resolve() == Path(git_dir).resolve()


def _initialise(folder: Path) -> None:
    """Build it aside and move it into place, since several processes may race to make it."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        made = Path(scratch, "new")
        init = ("init", "--quiet", "--bare", "--template=", str(made))
        GitProcess((), init, {}).finish(None, None, None)
        try:
            made.rename(folder)
        except OSError:
            if not (folder / "HEAD").exists():
                raise


# Git holds a ref's lock for milliseconds.
STALE_SECONDS = 5


def wait_for_ref_lock(repository: Repository, ref: str, failure: GitFailed) -> bool:
    """If a lock caused the failure, wait until it is freed or is old enough to break."""
    lock = repository.git_dir / f"{ref}.lock"
    was_killed = failure.status < 0
    # Git may speak another language, so the lock itself counts too.
    if was_killed or not (lock.exists() or "File exists" in failure.stderr):
        return False
    with suppress(FileNotFoundError):
        while abs(time.time() - lock.stat().st_mtime) < STALE_SECONDS:
            time.sleep(0.02)
        lock.unlink()
    return True
