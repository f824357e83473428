"""The log that clones share through `--log-remote`, with the clone's own git credentials."""

import os
import re
import shlex

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.text import digest
from roundtable_bot.errors import UsageError
from roundtable_bot.log.remote import Remote, RemoteStore
from roundtable_bot.masking import Masker

# Whoever can push may write here, unchecked. So it is never the branch that a host's gate reads.
SHARED_BRANCH = "roundtable/ci-log"


class SharedStore(RemoteStore):
    # A depth or a filter would make the user's clone shallow or partial.
    fetch_options = ("--refmap=", "--no-auto-maintenance")

    def __init__(self, repository: Repository, remote: str, masker: Masker | None = None) -> None:
        masker, is_named = masker or Masker(os.environ), remote in repository.remotes()
        if not is_named and not re.search(r"[/:\\]", remote):
            raise UsageError(
                f"There is no remote {remote[:200]!r} here. Give --log-remote a name that "
                "`git remote` lists, or a repository's URL."
            )
        server = Remote(
            repository,
            remote,
            url=masker.mask(remote),
            who="This clone",
            how_to_allow=(
                f"Give git a credential that may fetch and push the branch {SHARED_BRANCH}, "
                "or leave out --log-remote."
            ),
            mask=masker.mask,
        )
        name = remote if is_named else digest(remote)
        super().__init__(server, SHARED_BRANCH, masker, refs=f"refs/roundtable/remotes/{name}")


def remote_option(remote: str | None) -> str:
    """To end a command that is suggested. An address that may hold a password is not repeated."""
    if remote is None:
        return ""
    has_login = re.search(r"//[^/]*@", remote) and not remote.startswith("ssh://")
    is_secret = has_login or Masker(os.environ).mask(remote) != remote
    return f" --log-remote {'REMOTE' if is_secret else shlex.quote(remote)}"
