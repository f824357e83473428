"""Files on a git ref, changed by compare-and-swap. The working tree and index are never touched."""

import os
import threading
import time
import weakref
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress

from roundtable_bot.change.objects import parse_tree
from roundtable_bot.change.process import GitFailed, GitProcess
from roundtable_bot.change.repository import Repository, wait_for_ref_lock
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import LogError
from roundtable_bot.log.topics import paths_of
from roundtable_bot.masking import Masker

LOCAL_REF = "refs/roundtable/local"
# An address that no account can own, so that a host credits nobody.
COMMITTER = "roundtable-bot <roundtable-bot@localhost>"


class Store:
    """A log on a ref of a local repository.

    Git reports a damaged object as missing, which must not pass for an empty log or topic. So
    nothing counts as absent until the ref or the tree above it confirms that.
    """

    def __init__(
        self, repository: Repository, ref: str = LOCAL_REF, masker: Masker | None = None
    ) -> None:
        self.repository = repository
        self.ref = ref
        # Every journal on this store writes through it. `runner/redaction.py` adds secrets to it.
        self.masker = masker or Masker(os.environ)
        # Writers in one process queue here instead of racing each other for the ref.
        self.lock: AbstractContextManager[object] = threading.RLock()
        self._writer = CommitWriter(repository, ref)

    def tip(self) -> str | None:
        """The newest commit known without asking a remote."""
        found = self.repository.read_object(self.ref)
        return found.id if found else None

    def checked_tip(self) -> str | None:
        """Like `tip`, but raises LogError if the ref exists and git cannot read its commit."""
        tip = self.tip()
        # Asked again, since another writer may have just made the ref.
        if tip is None and ref_exists(self.repository, self.ref) and not (tip := self.tip()):
            raise self._unreadable("the last commit")
        return tip

    def sync(self) -> None:
        """Fetch what other machines wrote."""

    def read(self, tip: str, path: str) -> bytes | None:
        if found := self.repository.read_object(f"{tip}:{path}"):
            return found.data
        if self.object_id(tip, path):
            raise self._unreadable(path)
        return None

    def object_id(self, tip: str, path: str) -> str | None:
        """The id that the trees list for a file or folder, without reading that object."""
        folder, _, name = path.rpartition("/")
        if tree := self.repository.read_object(f"{tip}:{folder}"):
            entry = dict(parse_tree(tree)).get(name.encode())
            return entry.id if entry else None
        if not folder or self.object_id(tip, folder):
            raise self._unreadable(path)
        return None

    def has_topic(self, topic: str) -> bool:
        tip = self.checked_tip()
        return tip is not None and any(self.object_id(tip, path) for path in paths_of(topic))

    def list_files(self, tip: str, topic: str | None = None) -> dict[str, str]:
        """The blob id of each file of one topic, or of all topics, by path."""
        command = ("ls-tree", "-rz", "--full-tree", tip, "--", *paths_of(topic))
        try:
            listing = self.repository.git(*command).decode(errors="replace")
        except GitFailed:
            raise LogError(f"Git cannot list {self.ref}. Run `git fsck` to see why.") from None
        entries = (entry.partition("\t") for entry in listing.split("\0")[:-1])
        return {path: fields.split()[2] for fields, _, path in entries}

    def write(self, parent: str | None, path: str, content: bytes, message: str) -> str | None:
        """Commit one file on top of `parent`. Returns the new tip, or None if the ref had moved."""
        try:
            return self._writer.commit(parent, {path: content}, message)
        except GitFailed as failure:
            if self.tip() != parent or wait_for_ref_lock(self.repository, self.ref, failure):
                return None
            raise LogError(
                f"Git could not write the log to {self.ref}: "
                f"{shortened(failure.stderr.strip(), 300)}. "
                "Check the free space and the repository's permissions, then run again."
            ) from None

    def _unreadable(self, what: str) -> LogError:
        return LogError(f"Git cannot read {what} on {self.ref}. Run `git fsck` to see why.")


def ref_exists(repository: Repository, ref: str) -> bool:
    """Whether exactly this ref is there, even if damaged. Reading git's files saves a process."""
    if (repository.git_dir / "reftable").exists():
        try:
            listed = repository.git("for-each-ref", "--format=%(refname)", "--", ref)
        except GitFailed:
            return True
        return os.fsencode(ref) in listed.split()
    packed = repository.git_dir / "packed-refs"
    return (repository.git_dir / ref).is_file() or (
        packed.exists() and os.fsencode(f" {ref}\n") in packed.read_bytes()
    )


class CommitWriter:
    """One long-lived `git fast-import`. Without --force, it only fast-forwards the ref."""

    def __init__(self, repository: Repository, ref: str, *flags: str) -> None:
        self._repository, self._ref, self._flags = repository, ref, flags
        # The running process, if any, by the last commit that it made.
        self._idle: dict[str | None, GitProcess] = {}
        weakref.finalize(self, _close_all, self._idle)

    def commit(self, parent: str | None, files: Mapping[str, bytes], message: str) -> str:
        """Returns once the objects and the ref are stored. Raises GitFailed if they are not."""
        # A process never writes an object twice. So it is used again only on top of its own last
        # commit: after a rewind, git may have pruned what it wrote.
        process = self._idle.pop(parent, None) or self._start()
        header = (
            f"commit {self._ref}\nmark :1\ncommitter {COMMITTER} {int(time.time())} +0000\n"
            f"data {len(message.encode())}\n{message}\n" + (f"from {parent}\n" if parent else "")
        )
        content = b"".join(
            f"M 100644 inline {path}\ndata {len(data)}\n".encode() + data + b"\n"
            for path, data in files.items()
        )
        # `checkpoint` stores the commit. `reset` keeps git from trying the ref again as it exits.
        trailer = f"\ncheckpoint\n\nreset {self._ref}\n\nget-mark :1\n"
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
        # Git unpacks each small pack at once, so compressing it well is wasted.
        quick = ("-c", "pack.compression=1")
        return self._repository.start(*quick, "fast-import", "--quiet", *self._flags)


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
