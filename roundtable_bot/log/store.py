"""Files on a git ref, changed by compare-and-swap. The working tree and index are never touched."""

import os
import threading
import time
from contextlib import AbstractContextManager

from roundtable_bot.change.repository import GitFailed, Repository, wait_for_ref_lock
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import LogError
from roundtable_bot.log.topics import FOLDER, topic_in
from roundtable_bot.masking import Masker

LOCAL_REF = "refs/roundtable/local"
COMMITTER = "roundtable-bot <roundtable-bot@users.noreply.github.com>"


class Store:
    """A ref in a local repository. A store on a remote overrides `tip`, `sync` and `write`."""

    def __init__(
        self, repository: Repository, ref: str = LOCAL_REF, masker: Masker | None = None
    ) -> None:
        self.repository = repository
        self.ref = ref
        # Every journal on this store writes through it. `runner/redaction.py` tells it more.
        self.masker = masker or Masker(os.environ)
        # Writers in one process queue here instead of racing each other for the ref.
        self.lock: AbstractContextManager[object] = threading.RLock()

    def tip(self) -> str | None:
        """The newest commit known without asking a remote."""
        found = self.repository.read_object(self.ref)
        return found.id if found else None

    def sync(self) -> None:
        """Learn what other machines wrote."""

    def read(self, tip: str, path: str) -> bytes | None:
        found = self.repository.read_object(f"{tip}:{path}")
        return found.data if found else None

    def confirm_absent(self, tip: str | None, path: str) -> None:
        """A damaged object reads as a missing one, which must not pass for an empty log."""
        try:
            if tip:
                listed = self.repository.git("ls-tree", "--full-tree", tip, "--", path)
            else:
                listed = self.repository.git("for-each-ref", self.ref)
            damaged = bool(listed) and self.tip() == tip
        except GitFailed:
            damaged = True
        if damaged:
            raise LogError(f"Git cannot read {path} on {self.ref}. Run `git fsck` to see why.")

    def paths(self, tip: str) -> list[str]:
        listing = self.repository.git("ls-tree", "-rz", "--name-only", "--full-tree", tip, FOLDER)
        return listing.decode(errors="replace").split("\0")[:-1]

    def topics(self) -> list[str]:
        tip = self.tip()
        return sorted(filter(None, map(topic_in, self.paths(tip)))) if tip else []

    def write(self, parent: str | None, path: str, content: bytes, message: str) -> str | None:
        """Commit one file on top of `parent`. Returns the new tip, or None if the ref had moved."""
        try:
            return self.commit(self.ref, parent, path, content, message)
        except GitFailed as failure:
            if self.tip() != parent:
                return None
            if wait_for_ref_lock(self.repository, self.ref, failure):
                return None
            raise LogError(
                f"Git could not write the log to {self.ref}: "
                f"{shortened(failure.stderr.strip(), 300)}. "
                "Check the free space and the repository's permissions, then run again."
            ) from None

    def commit(
        self, ref: str, parent: str | None, path: str, content: bytes, message: str, *flags: str
    ) -> str:
        """One git process builds the commit, and moves the ref only if that is a fast-forward."""
        header = (
            f"commit {ref}\nmark :1\ncommitter {COMMITTER} {int(time.time())} +0000\n"
            f"data {len(message.encode())}\n{message}\n"
            + (f"from {parent}\n" if parent else "")
            + f"M 100644 inline {path}\ndata {len(content)}\n"
        )
        script = header.encode() + content + b"\n\nget-mark :1\ndone\n"
        output = self.repository.git("fast-import", "--quiet", "--done", *flags, stdin=script)
        return output.decode().strip()
