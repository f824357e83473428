"""The base class of the fake hosts: one repository, its people and its events."""

import threading
from abc import ABC, abstractmethod
from contextlib import contextmanager
from itertools import count

from tests.support.hosts.conversations import Issue, PullRequest, branch_ref
from tests.support.hosts.faults import Faults
from tests.support.hosts.remote import Remote
from tests.support.repos import Repo

CONTEXT = "roundtable/quorum"
PLANS = ".roundtable/plans/"


class FakeHost(ABC):
    """Its attributes are the settings: change them at any point in a test.

    A subclass turns what people do into events. `event.deliver(env=None)` runs the product and
    returns the run, which has `event`, `exit_code`, `output`, `warnings`, `verdict`, `cost_usd`,
    `url` and `requests`. A method that causes an event returns its run, or None if none took place.
    """

    owner, name, repository = "acme", "shop", "acme/shop"
    pull_class = PullRequest
    # What stands before a pull request's number in a reference.
    pull_sign = "#"
    has_suggestions = has_line_ranges = refuses_long_comments = True
    # A subclass sets these.
    bot_login: str
    html_url: str
    token: str

    def __init__(self, folder, env, default_branch="main"):
        self.folder, self.default_branch = folder, default_branch
        # Anyone else may read. None stands for an account that no longer exists.
        self.roles = {
            "admin": "admin",
            "maintainer": "maintain",
            "author": "write",
            "triager": "triage",
        }
        # The members of each team that the token can read, by names such as "@acme/payments".
        self.teams = {}
        self.may_open_pulls = True
        self.page_limit = 100
        # Behind a proxy, links name another address than the one that was asked.
        self.link_root = None
        # Whether the product may reach the repository by a cheaper way than the host's own.
        self.may_skip_transport = False

        self.env, self.secrets = dict(env), {}
        self.workspace = None  # The folder in which earlier steps of the job left their files.
        self.runner = lambda event: event.deliver()
        self.deliveries = lambda event: 1  # How often an event is delivered.

        self.issues, self.labels, self.statuses = {}, {}, []
        self.check_runs = []
        self.events, self.runs, self.requests = [], [], []
        self.violations = []  # Any entry fails the test.
        self.faults, self.lock = Faults(), threading.RLock()
        self.take_number = count(1).__next__

        self.remote = Remote.bare(folder / "remote.git", env, default_branch)
        readme = {"README.md": "A sample project.\n"}
        self.remote.add_commit(f"refs/heads/{default_branch}", None, readme, "Start", "maintainer")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert not self.violations, "\n".join(self.violations)

    @abstractmethod
    def comment_event(self, item, comment, old_body=None):
        """A comment was written or, with `old_body`, edited."""

    @abstractmethod
    def thread_event(self, pull, comment):
        """A comment was written in a thread."""

    @abstractmethod
    def review_event(self, pull, review, action, by):
        """A person's review was submitted or dismissed."""

    @abstractmethod
    def pull_event(self, pull, action, by, **details):
        """A pull request was opened, pushed to, edited or closed. None if no event follows."""

    @abstractmethod
    def push_event(self, branch, before, after, by):
        """Plans changed on the default branch."""

    @abstractmethod
    def schedule_event(self):
        """The timed run, which catches up on everything."""

    @abstractmethod
    def manual_event(self, pull, by):
        """A person starts a run for one pull request."""

    @abstractmethod
    def adapter(self):
        """The product's `Host` for this repository, for a test that calls it directly."""

    @abstractmethod
    def forbid_comments(self):
        """From now on, the token may read comments but not write them."""

    @abstractmethod
    def hide_ended_runs(self):
        """From now on, a run cannot ask whether another one is over."""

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
        parent = self.remote.sha(start or f"refs/heads/{base}")
        if files:
            self.remote.add_commit(ref, parent, files, title, by)
        else:
            self.remote.set_ref(ref, parent)
        pull = self.pull_class(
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
        """Set the scene: a commit that causes no event. A new branch forks the default one."""
        ref = f"refs/heads/{branch or self.default_branch}"
        parent = self.remote.sha(ref) or self.default_tip()
        sha = self.remote.add_commit(ref, parent, files, message, by)
        self.notice_push(ref)
        return sha

    def push(self, files, by="maintainer", message="Change"):
        """Push straight to the default branch."""
        before = self.default_tip()
        after = self.commit(files, by=by, message=message)
        return self.announce_push(self.default_branch, before, after, by)

    def notice_push(self, *refs):
        with self.lock:
            for pull in self.pulls():
                if pull.state == "open" and pull.ref in refs:
                    pull.follow_branch()

    def announce_push(self, branch, before, after, by):
        """The workflow listens only for plans on the default branch."""
        plans = any(path.startswith(PLANS) for path in self.remote.changed_paths(before, after))
        if plans and branch == self.default_branch:
            return self.emit(self.push_event(branch, before, after, by))
        return None

    def schedule(self):
        return self.emit(self.schedule_event())

    def run_manually(self, pull, by="maintainer"):
        return self.emit(self.manual_event(pull, by))

    def emit(self, event):
        event.index = len(self.events)
        self.events.append(event)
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

    def default_tip(self):
        return self.remote.sha(f"refs/heads/{self.default_branch}")

    def pulls(self):
        return [item for item in list(self.issues.values()) if item.is_pull]

    def comments(self):
        return [comment for item in list(self.issues.values()) for comment in item.comments]

    def all_statuses(self):
        return self.statuses

    def status_history(self, sha, context=CONTEXT):
        return [s for s in self.statuses if (s.sha, s.context.lower()) == (sha, context.lower())]

    def status(self, sha, context=CONTEXT):
        return next(reversed(self.status_history(sha, context)), None)
