"""One repository on the fake GitHub: its settings, its contents and its events."""

import threading
from contextlib import contextmanager
from itertools import count

from tests.support.github import payloads, published
from tests.support.github.conversations import Issue, PullRequest, branch_ref
from tests.support.github.delivery import Event
from tests.support.github.faults import Faults
from tests.support.github.remote import Remote
from tests.support.github.server import Server
from tests.support.repos import BIN, Repo

CONTEXT = "roundtable/quorum"
PLANS = ".roundtable/plans/"
LEVELS = {"read": ("read", "write"), "write": ("write",)}


class FakeGitHub:
    """Its attributes are the settings: change them at any point in a test."""

    owner, name, repository = "acme", "shop", "acme/shop"
    token, read_only_token = "ghs_" + "w" * 36, "ghs_" + "r" * 36

    def __init__(self, folder, env, *, enterprise=False, default_branch="main"):
        self.folder, self.default_branch, self.enterprise = folder, default_branch, enterprise
        self.private = False
        self.bot_login = "github-actions[bot]"
        # Anyone else may read. None stands for an account that no longer exists.
        self.roles = {
            "admin": "admin",
            "maintainer": "maintain",
            "author": "write",
            "triager": "triage",
        }
        scopes = ("contents", "issues", "pull-requests", "statuses")
        self.permissions = dict.fromkeys(scopes, "write") | {"actions": "read"}
        self.actions_may_open_pulls = True
        self.protected = {}  # A branch pattern -> "ruleset" (GH013) or "classic" (GH006).
        self.page_limit = 100

        self.env, self.secrets = dict(env), {}
        self.command = [BIN / "roundtable-bot", "action"]
        self.may_skip_http = False  # See `git_shortcut`.
        self.relay = True  # Without it, a fork's event arrives as a restricted `pull_request`.
        self.runner = Event.deliver
        self.deliveries = lambda event: 1  # How often an event is delivered.

        self.issues, self.labels, self.statuses = {}, {}, []
        self.events, self.runs, self.requests, self.git_requests = [], [], [], []
        self.violations = []  # Any entry fails the test.
        self.published = published.load()
        self.faults, self.lock = Faults(), threading.RLock()
        self.take_number = count(1).__next__

        self.remote = Remote.bare(folder / "remote.git", env, default_branch)
        readme = {"README.md": "A sample project.\n"}
        self.remote.add_commit(f"refs/heads/{default_branch}", None, readme, "Start", "maintainer")
        self._server = Server(self)
        self.server_url = f"http://127.0.0.1:{self._server.server_port}"
        self.html_url = f"{self.server_url}/{self.repository}"

    @property
    def api_url(self):
        return self.server_url + ("/api/v3" if self.enterprise else "")

    @property
    def graphql_url(self):
        return self.server_url + ("/api/graphql" if self.enterprise else "/graphql")

    @property
    def repo_url(self):
        return f"{self.api_url}/repos/{self.repository}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for run in self.runs:
            run.process.kill()
            run.process.wait()
        self.faults.released.set()
        self._server.shutdown()
        self._server.server_close()
        assert not self.violations, "\n".join(self.violations)

    def open_issue(self, title="An idea", body="", by="author"):
        return Issue(self, title=title, body=body, author=by)

    def open_pr(
        self,
        files,
        *,
        by=None,
        fork=False,
        draft=False,
        title="A change",
        body="",
        branch=None,
        base=None,
        start=None,
    ):
        """Commit `files` on `start` (the base) and open it. With no files, `start` is the head."""
        by, base = by or ("stranger" if fork else "author"), base or self.default_branch
        branch = branch or f"change-{len(self.issues) + 1}"
        ref = branch_ref(self, by if fork else self.owner, branch)
        self.remote.git("update-ref", ref, parent := self.remote.sha(start or base))
        if files:
            self.remote.add_commit(ref, parent, files, title, by)
        pull = PullRequest(
            self,
            title=title,
            body=body,
            author=by,
            branch=branch,
            base=base,
            draft=draft,
            fork=fork,
        )
        pull.run = pull.announce("opened")
        return pull

    def commit(self, files, branch=None, by="maintainer", message="Change"):
        """Set the scene: a commit that starts no workflow. A new branch forks the default one."""
        ref = f"refs/heads/{branch or self.default_branch}"
        parent = self.remote.sha(ref) or self.remote.sha("HEAD")
        sha = self.remote.add_commit(ref, parent, files, message, by)
        for pull in self.pulls():
            if pull.state == "open" and pull.ref == ref:
                pull.follow_branch()
        return sha

    def push(self, files, by="maintainer", message="Change"):
        """Push straight to the default branch."""
        before = self.remote.sha("HEAD")
        after = self.commit(files, by=by, message=message)
        return self.announce_push(self.default_branch, before, after, by)

    def announce_push(self, branch, before, after, by):
        """The workflow listens only for plans on the default branch."""
        plans = any(path.startswith(PLANS) for path in self.remote.changed_paths(before, after))
        if plans and branch == self.default_branch:
            return self.emit(payloads.push(self, branch, before, after, by))
        return None

    def schedule(self):
        return self.emit(payloads.schedule(self))

    def dispatch(self, inputs=None, by="maintainer"):
        return self.emit(payloads.workflow_dispatch(self, inputs or {}, by))

    def emit(self, event):
        event.index = len(self.events)
        self.events.append(event)
        if self.published:
            self.violations += self.published.payload_problems(event.name, event.payload)
        runs = [self.runner(event) for _ in range(self.deliveries(event))]
        return runs[-1] if runs else None

    @contextmanager
    def held(self):
        """Collect events instead of delivering them. Those never delivered are dropped."""
        events, before = [], self.deliveries
        self.deliveries = lambda event: events.append(event) or 0
        try:
            yield events
        finally:
            self.deliveries = before

    def clone(self, path):
        """A person's clone, which needs no token."""
        self.remote.git("clone", "-q", str(self.remote.path), str(path))
        return Repo(path, self.remote.env)

    def pulls(self):
        return [item for item in list(self.issues.values()) if item.is_pull]

    def comments(self):
        return [comment for item in list(self.issues.values()) for comment in item.comments]

    def status_history(self, sha, context=CONTEXT):
        return [s for s in self.statuses if (s.sha, s.context.lower()) == (sha, context.lower())]

    def status(self, sha, context=CONTEXT):
        return next(reversed(self.status_history(sha, context)), None)

    def git_shortcut(self, token):
        """Variables that let git reach the repository on disk, which takes half the processes.

        There are none if the server might refuse or disturb one of git's requests.
        """
        needs_server = self.protected or self.faults or not self.allows(token, "contents", "write")
        if needs_server or not self.may_skip_http:
            return {}
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{self.remote.path.as_uri()}.insteadOf",
            "GIT_CONFIG_VALUE_0": self.html_url,
        }

    def notice_direct_pushes(self):
        """The server does not see a push that takes the shortcut."""
        with self.lock:
            for pull in self.pulls() if self.may_skip_http else ():
                tip = pull.state == "open" and not pull.fork and self.remote.sha(pull.ref)
                moved = tip and tip != pull.head
                if moved and self.remote.git("show", "-s", "--format=%cn", tip) == "roundtable-bot":
                    pull.follow_branch()

    def knows(self, token):
        return token in (self.token, self.read_only_token)

    def allows(self, token, permission, level):
        granted = self.permissions.get(permission) in LEVELS[level]
        return granted and (level == "read" or token == self.token)
