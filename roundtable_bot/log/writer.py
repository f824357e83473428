"""Making the log's commits through one long-lived `git fast-import`."""

import time
import weakref
from contextlib import suppress

from roundtable_bot.change.process import GitFailed, GitProcess
from roundtable_bot.change.repository import Repository

COMMITTER = "roundtable-bot <roundtable-bot@users.noreply.github.com>"


class CommitWriter:
    """Commits to one ref. Unless `flags` has --force, git moves it only by a fast-forward."""

    def __init__(self, repository: Repository, ref: str, *flags: str) -> None:
        self._repository, self._ref, self._flags = repository, ref, flags
        # The running process, if any, by the last commit that it made.
        self._idle: dict[str | None, GitProcess] = {}
        weakref.finalize(self, _close_all, self._idle)

    def commit(self, parent: str | None, path: str, content: bytes, message: str) -> str:
        """Returns once the objects and the ref are stored. Raises GitFailed if they are not."""
        # A process never writes an object twice. So it is used again only on top of its own last
        # commit: after a rewind, git may have pruned what it wrote.
        process = self._idle.pop(parent, None) or self._start()
        header = (
            f"commit {self._ref}\nmark :1\ncommitter {COMMITTER} {int(time.time())} +0000\n"
            f"data {len(message.encode())}\n{message}\n"
            + (f"from {parent}\n" if parent else "")
            + f"M 100644 inline {path}\ndata {len(content)}\n"
        )
        # `checkpoint` stores the commit. `reset` keeps git from trying the ref again as it exits.
        trailer = f"\n\ncheckpoint\n\nreset {self._ref}\n\nget-mark :1\n"
        commit = ""
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(header.encode() + content + trailer.encode())
                process.stdin.flush()
                commit = process.stdout.readline().decode().strip()
            if (tip := self._repository.read_object(self._ref)) and tip.id == commit:
                self._idle[commit] = process
        finally:
            if commit not in self._idle:
                # Only its exit status tells whether it failed, or another writer came just after.
                _close(process)
        if not commit:
            raise process.failure()
        return commit

    def _start(self) -> GitProcess:
        _close_all(self._idle)
        return self._repository.start("fast-import", "--quiet", *self._flags)


def _close(process: GitProcess) -> None:
    """End its input. A signal would leave its temporary pack file behind."""
    with suppress(BrokenPipeError):
        process.stdin.close()
    process.finish()


def _close_all(idle: dict[str | None, GitProcess]) -> None:
    # All that they wrote is stored, so how they end does not matter.
    with suppress(GitFailed):
        while idle:
            _close(idle.popitem()[1])
