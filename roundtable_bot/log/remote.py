"""The log on a branch of a server. Only its newest commit and the files that are read come over."""

from contextlib import suppress
from functools import cache

from roundtable_bot.change.repository import GitFailed
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import LogError
from roundtable_bot.log.origin import ATTEMPTS, NoSuchRef, Origin, Unconfirmed
from roundtable_bot.log.store import Store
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
        self._blob_id = cache(self._look_up)

    def tip(self) -> str | None:
        if not self._synced:
            self.sync()
        return self._tip

    def sync(self) -> None:
        refspec = f"+refs/heads/{self.ref}:{_FETCHED}"
        try:
            self._origin.fetch([refspec], "--depth=1", "--filter=blob:none")
            self._tip = self.repository.resolve(_FETCHED)
        except NoSuchRef:
            self._tip = None
        self._synced = True

    def read(self, tip: str, path: str) -> bytes | None:
        """The tree says whether a file is there, so that a failed download is never its end."""
        if not (blob_id := self._blob_id(tip, path)):
            return None
        for _ in range(ATTEMPTS):
            with suppress(GitFailed):
                if found := self.repository.read_object(blob_id):
                    return found.data
        raise LogError(f"Git could not fetch {path} from the branch {self.ref}. Run again.")

    def confirm_absent(self, tip: str | None, path: str) -> None:
        """`read` already tells an absent file from an unreadable one."""

    def write(self, parent: str | None, path: str, content: bytes, message: str) -> str | None:
        try:
            commit = self.commit(_PROPOSED, parent, path, content, message, "--force")
        except GitFailed as failure:
            raise LogError(
                f"Git could not write the log: {shortened(failure.stderr, 300)}. "
                "Check the runner's free space, then run again."
            ) from None
        try:
            pushed = self._origin.push(commit, self.ref)
        except Unconfirmed:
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

    def _look_up(self, tip: str, path: str) -> str:
        listing = self.repository.git("ls-tree", "--full-tree", tip, "--", path)
        return listing.split()[2].decode() if listing else ""
