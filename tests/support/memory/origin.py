"""The in-memory host's git remote. Faults strike its pushes."""

from roundtable_bot.log.remote import NoSuchRef, Origin, PushUnconfirmed
from tests.support.hosts.faults import ErrorReply, HangUp, Operation
from tests.support.hosts.remote import Remote


class LocalOrigin(Origin):
    """Git's own fetch and push, to the host's repository on disk."""

    def __init__(self, folder, host, request):
        super().__init__(folder, host.remote.path.as_uri(), host.token)
        self._host, self._request = host, request

    def push(self, commit, branch):
        ref = f"refs/heads/{branch}"
        try:
            with self._request(Operation.PUSH, "POST", ref):
                pushed = self._push(commit, branch)
                self._host.notice_push(ref)
        except (ErrorReply, HangUp):
            raise PushUnconfirmed(f"Git could not push to {branch}. Run again.") from None
        return pushed

    def _push(self, commit, branch):
        return super().push(commit, branch)


class SharedOrigin(LocalOrigin):
    """Shares the host's objects, so that a fetch or a push only moves a ref and starts no process.

    Git's transport is two thirds of a run's cost. Without it, no history is shallow, and a commit
    can be read before it is fetched: a test of that sets `may_skip_transport` to False.
    """

    def __init__(self, folder, host, request):
        self._copy = Remote.bare(folder, host.env, "main", objects_of=host.remote)
        super().__init__(folder, host, request)

    def fetch(self, refspecs, *options):
        for refspec in refspecs:
            source, _, target = refspec.removeprefix("+").partition(":")
            if not (commit := self._resolve(source)):
                raise NoSuchRef(f"{self.url} has no {source}. Restore it, then run again.")
            self._copy.set_ref(target, commit)

    def _push(self, commit, branch):
        ref = f"refs/heads/{branch}"
        tip = self._resolve(ref)
        if tip and not self._descends_from(commit, tip):
            return False
        self._host.remote.set_ref(ref, commit)
        return True

    def _resolve(self, name):
        if name.startswith("refs/"):
            return self._host.remote.ref(name)
        return name if self.repository.read_object(name) else None

    def _descends_from(self, commit, ancestor):
        if commit == ancestor:
            return True
        header = self.repository.read_object(commit).data.partition(b"\n\n")[0].decode()
        parents = [line[7:] for line in header.split("\n") if line.startswith("parent ")]
        return any(self._descends_from(parent, ancestor) for parent in parents)
