"""A log on a branch of a server, and the scratch repository that fetches and pushes."""

import base64
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from roundtable_bot.change.repository import GitFailed, Repository
from roundtable_bot.core.text import shortened
from roundtable_bot.errors import LogError, RoundtableError, UsageError
from roundtable_bot.log.store import CommitWriter, Store
from roundtable_bot.masking import Masker

ATTEMPTS = 3
FETCH_SECONDS = 900
PUSH_SECONDS = 60

_RACE = re.compile(r"\[rejected\]|cannot lock ref|failed to update ref|incorrect old value")
_RULES = re.compile(r"GH006|GH013|protected branch|rule violations|hook declined")
_DENIED = re.compile(
    r"error: 40[13]|Permission (to|denied)|could not read (Username|Password)|Authentication failed"
    r"|insufficient permission|Read-only file system|unable to create temporary object directory"
)
_NAME_TAKEN = re.compile(r"exists; cannot create|directory file conflict")
# Most services that build each pushed branch obey `[skip ci]`. Vercel needs this file.
_VERCEL_FILE, _NO_DEPLOYMENTS = "vercel.json", b'{"git": {"deploymentEnabled": false}}\n'


class NoSuchRef(RoundtableError):
    """The server has no such branch."""


class PushUnconfirmed(RoundtableError):
    """The push may or may not have landed."""


class Remote:
    """Fetches from and pushes to the remote `name` of a repository. Messages call it `url`."""

    def __init__(
        self,
        repository: Repository,
        name: str,
        *,
        url: str,
        who: str,
        how_to_allow: str,
        mask: Callable[[str], str],
        where_rules_are: str = "in the repository's settings",
    ) -> None:
        self.repository, self.url, self._name, self._mask = repository, url, name, mask
        self._who, self._how_to_allow, self._where_rules_are = who, how_to_allow, where_rules_are

    def fetch(self, refspecs: list[str], *options: str) -> None:
        quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        command = ("fetch", *quiet, *options, "--end-of-options", self._name, *refspecs)
        for attempt in range(ATTEMPTS):
            time.sleep(attempt / 2)
            self._use_current_token()
            try:
                self.repository.git(*command, timeout=FETCH_SECONDS)
                return
            except GitFailed as failure:
                output = self.stderr_of(failure)
            if missing := re.search(r"(?:couldn't find remote|not our) ref (\S+)", output):
                raise NoSuchRef(f"{self.url} has no {missing[1]}. Restore it, then run again.")
            if _DENIED.search(output) or re.search("repository .*not found", output, re.IGNORECASE):
                raise UsageError(f"{self._who} may not read {self.url}. {self._how_to_allow}")
        raise RoundtableError(
            f"Git could not fetch from {self.url}: {output}. Check its address, then run again."
        )

    def push(self, commit: str, branch: str) -> bool:
        """Never forces. False if the branch has moved on."""
        alone = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        refspec = f"{commit}:refs/heads/{branch}"
        command = ("push", "--quiet", *alone, "--end-of-options", self._name, refspec)
        self._use_current_token()
        try:
            self.repository.git(*command, timeout=PUSH_SECONDS)
            return True
        except GitFailed as failure:
            output = self.stderr_of(failure)
        if _NAME_TAKEN.search(output):
            raise UsageError(
                f"The branch {branch} cannot be made, since the name of one branch may not be the "
                f"folder of another. Rename the branch that is in the way: {output}"
            )
        if _RULES.search(output):
            raise UsageError(
                f"A branch rule refuses pushes to {branch}. An admin must exclude that branch "
                "from rules that restrict creation or updates, or require pull requests, checks "
                f"or signatures ({self._where_rules_are}). {self.url} said: {output}"
            )
        if _DENIED.search(output):
            raise UsageError(
                f"{self._who} may not push to {branch} on {self.url}. {self._how_to_allow}"
            )
        if _RACE.search(output):
            return False
        raise PushUnconfirmed(
            f"Git could not push to {branch} on {self.url}: {output}. Run again. If that fails "
            f"too, the right to push may be missing. {self._how_to_allow}"
        )

    def mirror(self, folder: str) -> None:
        """Make the server's refs in `folder` equal ours. Raises GitFailed."""
        command = ("push", "--quiet", "--prune", self._name, f"+{folder}/*:{folder}/*")
        for attempt in range(ATTEMPTS):
            time.sleep(attempt / 2)
            try:
                self.repository.git(*command, timeout=PUSH_SECONDS)
                return
            except GitFailed:
                # Even a forced push is refused if another run changes the same ref meanwhile.
                if attempt == ATTEMPTS - 1:
                    raise

    def _use_current_token(self) -> None:
        """Called before each request."""

    def stderr_of(self, failure: GitFailed) -> str:
        return shortened(" ".join(self._mask(failure.stderr).split()), 1000)


class Origin(Remote):
    """A host's repository, reached with a token from a scratch repository in `folder`."""

    def __init__(
        self,
        folder: Path,
        url: str,
        token: str | Callable[[], str],
        *,
        how_to_allow: str = "Give it the right to push.",
        where_rules_are: str = "in the repository's settings",
    ) -> None:
        self._token = token
        self._secrets: list[str] = []
        # Set through the environment, so that the token is in no argument and in no file.
        settings = {
            f"http.{url}.extraHeader": "",
            "remote.origin.url": url,
            "credential.helper": "",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            "gc.auto": "0",
            "maintenance.auto": "false",
        }
        git_dir = Repository.create_bare(folder).git_dir
        # A runner may have set a proxy or a mirror in the same way.
        inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        count = str(inherited + len(settings))
        env = {"GIT_DIR": str(git_dir), "LC_ALL": "C", "GIT_CONFIG_COUNT": count}
        for index, (key, value) in enumerate(settings.items(), inherited):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        self._header_variable = f"GIT_CONFIG_VALUE_{inherited}"
        super().__init__(
            Repository(git_dir, None, env),
            "origin",
            url=url,
            who="The token",
            how_to_allow=how_to_allow,
            mask=self._without_secrets,
            where_rules_are=where_rules_are,
        )
        self._use_current_token()

    def _use_current_token(self) -> None:
        """An App's token is replaced during a long run."""
        token = self._token if isinstance(self._token, str) else self._token()
        if token not in self._secrets:
            credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
            self._secrets += [token, credentials]
            header = f"Authorization: Basic {credentials}"
            self.repository.update_environment({self._header_variable: header})

    def _without_secrets(self, output: str) -> str:
        for secret in self._secrets:
            output = output.replace(secret, "***")
        return output


class RemoteStore(Store):
    """It fetches only the newest commit and the files that it reads."""

    fetch_options: tuple[str, ...] = ("--depth=1", "--filter=blob:none")

    def __init__(
        self, origin: Remote, branch: str, masker: Masker | None = None, refs: str = "refs/log"
    ) -> None:
        """`refs` is the folder of the two local refs that it needs."""
        super().__init__(origin.repository, branch, masker)
        self._origin = origin
        self._synced = False
        self._tip: str | None = None
        self._unconfirmed = 0
        self._fetched = f"{refs}/fetched"
        self._writer = CommitWriter(self.repository, f"{refs}/proposed", "--force")

    def tip(self) -> str | None:
        if not self._synced:
            self.sync()
        return self._tip

    def checked_tip(self) -> str | None:
        return self.tip()

    def sync(self) -> None:
        refspec = f"+refs/heads/{self.ref}:{self._fetched}"
        try:
            self._origin.fetch([refspec], *self.fetch_options)
            self._tip = self.repository.resolve(self._fetched)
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
        files = {path: content}
        if not (parent and self.object_id(parent, _VERCEL_FILE)):
            files[_VERCEL_FILE] = _NO_DEPLOYMENTS
        try:
            commit = self._writer.commit(parent, files, f"{message.rstrip()} [skip ci]\n")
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
