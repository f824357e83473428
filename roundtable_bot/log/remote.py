"""The log on a branch of a server. It fetches only the newest commit and the files it reads."""

from contextlib import suppress

from roundtable_bot.change.repository import GitFailed
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import LogError
from roundtable_bot.log.origin import ATTEMPTS, NoSuchRef, Origin, PushUnconfirmed
from roundtable_bot.log.store import Store
from roundtable_bot.log.writer import CommitWriter
from roundtable_bot.masking import Masker

_FETCHED = "refs/fetched/log"
_PROPOSED = "refs/proposed/log"


class RemoteStore(Store):
    def __init__(self, origin: Origin, branch: str, masker: Masker | None = None) -> None:
        super().__init__(origin.repository, branch, masker)
        self._origin = origin
        self._synced = False
        self._tip: str | None = None
        self._unconfirmed = 0
        self._writer = CommitWriter(self.repository, _PROPOSED, "--force")

    def tip(self) -> str | None:
        if not self._synced:
            self.sync()
        return self._tip

    def checked_tip(self) -> str | None:
        return self.tip()

    def sync(self) -> None:
        refspec = f"+refs/heads/{self.ref}:{_FETCHED}"
        try:
            self._origin.fetch([refspec], "--depth=1", "--filter=blob:none")
            self._tip = self.repository.resolve(_FETCHED)
        except NoSuchRef:
            self._tip = None
        self._synced = True

    def read(self, tip: str, path: str) -> bytes | None:
        """The tree says whether a file is there, so a failed download never ends a topic early."""
        if not (blob_id := self.object_id(tip, path)):
            return None
        for _ in range(ATTEMPTS):
            with suppress(GitFailed):
                if found := self.repository.read_object(blob_id):
                    return found.data
        raise LogError(f"Git could not fetch {path} from the branch {self.ref}. Run again.")

    def write(self, parent: str | None, path: str, content: bytes, message: str) -> str | None:
        try:
            commit = self._writer.commit(parent, path, content, message)
        except GitFailed as failure:
            raise LogError(
                f"Git could not write the log: {shortened(failure.stderr, 300)}. "
                "Check the runner's free space, then run again."
            ) from None
        try:
            pushed = self._origin.push(commit, self.ref)
        except PushUnconfirmed:
            # The journal reads the branch again, and sees whether the push landed.
            self._unconfirmed += 1
            if self._unconfirmed > ATTEMPTS:
                raise
            return None
        self._unconfirmed = 0
        if not pushed:
            return None
        self._tip = commit
        return commit
