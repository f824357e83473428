"""Starting git, so that it runs nothing of the repository's and is never left behind.

GitPython finds git, starts it in the C locale, ends it once its handle is dropped, and reads `.git`
link files. Its other layers (as of 3.2) do not serve, so git is asked directly:

- Its persistent `cat-file`, and its tree and index readers and writers, accept only SHA-1 ids. One
  oddly named entry makes it reject a whole tree, and its `cat-file` is for a single thread.
- It reads refs from files, and so finds none in a reftable.
- Its config and remotes miss settings from the environment. A filter that we miss would be run.
- `Repo.is_dirty` and its diffs run the repository's filters and fsmonitor, and follow its settings.
"""

import os
import signal
import subprocess
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import IO, cast

from roundtable_bot.errors import RoundtableError, UsageError

# Hooks inherit these from the git that runs them, and they may describe another repository.
LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
)
_NOT_INHERITED = (
    *LOCATION_VARIABLES,
    "GIT_ATTR_SOURCE",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
)
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_GRAFT_FILE": os.devnull,
}
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.useReplaceRefs=false",
    "core.quotePath=false",
    "color.ui=never",
    "advice.graftFileDeprecated=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
)
_NO_GIT = "git cannot be run. Install git 2.32 or newer and put it on PATH."


class GitFailed(RoundtableError):
    def __init__(self, command: str, status: int, stderr: str) -> None:
        super().__init__(
            f"git {command} failed with status {status}: {stderr or 'it gave no reason'}"
        )
        self.status, self.stderr = status, stderr


class GitTimedOut(GitFailed):
    def __init__(self, command: str, seconds: float) -> None:
        super().__init__(command, -signal.SIGTERM, f"no answer within {seconds:g} seconds")


def config_options(settings: Iterable[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def load_gitpython() -> ModuleType:
    """Its import runs `git version` twice, which a command that needs no git must not pay for."""
    try:
        import git
    except ImportError as error:
        raise UsageError(_NO_GIT) from error
    return git


class GitProcess:
    """One running git. Whoever starts it calls `stop`."""

    def __init__(self, folder: Path, args: Sequence[str], env: Mapping[str, str]) -> None:
        git = load_gitpython()
        # GitPython can add to the environment, but cannot take from it.
        unset = [f"-u{name}" for name in _NOT_INHERITED if name in os.environ and name not in env]
        command = [
            *(["env", *unset] if unset else []),
            git.Git.GIT_PYTHON_GIT_EXECUTABLE or "git",
            *("--no-pager", "--no-replace-objects", *config_options(_SETTINGS)),
            *("-C", str(folder)),
            *args,
        ]
        try:
            # In a session of its own, Ctrl-C cannot cut short the write that saves finished work.
            self._handle = git.Git().execute(
                command,
                istream=subprocess.PIPE,
                as_process=True,
                env={**_ENVIRONMENT, **env},
                start_new_session=True,
            )
        except (git.GitCommandNotFound, PermissionError) as error:
            raise UsageError(_NO_GIT) from error
        self._process = cast("subprocess.Popen[bytes]", self._handle.proc)
        self._name = next((arg for arg in args if arg[:1] != "-" and "=" not in arg), "")
        self.stdin = cast(IO[bytes], self._process.stdin)
        self.stdout = cast(IO[bytes], self._process.stdout)
        self._stderr = b""
        # A copy, because GitPython closes its own stream at exit and would wait for the reader.
        with cast(IO[bytes], self._process.stderr) as stderr:
            descriptor = os.dup(stderr.fileno())
        self._stderr_reader = threading.Thread(
            target=self._read_stderr, args=(descriptor,), daemon=True
        )
        self._stderr_reader.start()

    def finish(
        self, stdin: bytes | None = None, timeout: float | None = None, limit: int | None = None
    ) -> bytes:
        """All that git prints, or its first `limit` bytes."""
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self._terminate()

        timer = threading.Timer(timeout or 0, expire)
        timer.daemon = True
        try:
            if timeout is not None:
                timer.start()
            if stdin:
                threading.Thread(target=self._write_stdin, args=(stdin,), daemon=True).start()
            else:
                self.stdin.close()
            output = self.stdout.read(-1 if limit is None else limit)
            if len(output) == limit or self._process.wait() == 0:
                return output
        finally:
            timer.cancel()
            self.stop()
        raise GitTimedOut(self._name, timeout or 0) if expired.is_set() else self.failure()

    def stop(self) -> None:
        self._terminate()
        self.stdout.close()
        with suppress(BrokenPipeError):
            self.stdin.close()
        self._process.wait()

    def failure(self) -> GitFailed:
        """Why a stopped git ended."""
        self._stderr_reader.join(timeout=2)
        reason = self._stderr.decode(errors="replace").strip()
        status = self._process.returncode
        if status < 0 and not reason:
            reason = f"it was stopped by a signal ({signal.strsignal(-status)})"
        return GitFailed(self._name, status, reason)

    def _terminate(self) -> None:
        if self._process.poll() is not None:
            return
        # SIGTERM lets git remove its lock files; the group includes its transport helpers.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGTERM)

    def _write_stdin(self, data: bytes) -> None:
        # A git that stops reading explains itself by its exit status.
        with suppress(BrokenPipeError, ValueError), self.stdin:
            self.stdin.write(data)

    def _read_stderr(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as stderr:
            while chunk := stderr.read(4096):
                self._stderr = (self._stderr + chunk)[-8192:]
