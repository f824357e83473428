"""One repository on the fake GitHub: its settings, its contents and its events."""

from roundtable_bot.github.host import GitHubHost
from tests.support.github import payloads, published
from tests.support.github.faults import GitHubFaults
from tests.support.github.rest import reviews
from tests.support.github.server import Server
from tests.support.github.settings import ADMIN_TOKEN, WRITER_TOKEN, Settings
from tests.support.hosts.conversations import PullRequest
from tests.support.hosts.fake import FakeHost
from tests.support.repos import BIN

LEVELS = {"read": ("read", "write"), "write": ("write",)}


class GitHubPullRequest(PullRequest):
    trunk = None  # In a stack: the branch that the whole stack is merged into.

    def enqueue(self, by="maintainer"):
        """Join the merge queue. The group's commit is then `queued_head`."""
        branch = self.trunk or self.base
        base = self.host.remote.sha(f"refs/heads/{branch}")
        ref = f"refs/heads/gh-readonly-queue/{branch}/pr-{self.number}-{base}"
        self.queued_head = self._merged(base, self.head, f"Merge pull request #{self.number}")
        self.host.remote.set_ref(ref, self.queued_head)
        if self.host.relays_everything:
            return self.host.emit(payloads.relayed_merge_group(self, ref, by))
        return self.host.emit(payloads.merge_group(self, ref, base, by))


class FakeGitHub(FakeHost):
    """Serves HTTP on loopback, and delivers each event to the installed command."""

    token, read_only_token = "ghs_" + "w" * 36, "ghs_" + "r" * 36
    bot_login = "github-actions[bot]"
    pull_class = GitHubPullRequest

    def __init__(self, folder, env, *, enterprise=False, default_branch="main"):
        super().__init__(folder, env, default_branch)
        self.enterprise, self.private = enterprise, False
        scopes = ("contents", "issues", "pull-requests", "statuses")
        self.permissions = dict.fromkeys(scopes, "write") | {"actions": "read", "checks": "read"}
        self.protected = {}  # A branch pattern -> "ruleset" (GH013) or "classic" (GH006).

        self.settings = Settings(self)

        self.command = [BIN / "roundtable-bot", "action"]
        self.relay = True  # Without it, a fork's event arrives as a restricted `pull_request`.
        self.relays_everything = False  # As in the workflows for an App.

        self.git_requests, self.faults = [], GitHubFaults()
        self.published = published.load()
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

    def __exit__(self, *_):
        for run in self.runs:
            run.process.kill()
            run.process.wait()
        self.faults.released.set()
        self._server.shutdown()
        self._server.server_close()
        super().__exit__()

    def comment_event(self, item, comment, old_body=None):
        if old_body is None:
            return payloads.issue_comment(item, comment, "created")
        return payloads.issue_comment(item, comment, "edited", changes={"body": {"from": old_body}})

    def thread_event(self, pull, comment):
        shown = {"comment": reviews.comment_shape(self, comment)}
        return self.pull_event(
            pull, "created", comment.user, "pull_request_review_comment", **shown
        )

    def review_event(self, pull, review, action, by):
        # An event has the state in lower case, unlike the REST API.
        shown = reviews.review_shape(pull, review) | {"state": review.state.lower()}
        return self.pull_event(pull, action, by, "pull_request_review", review=shown)

    def pull_event(self, pull, action, by, name="pull_request", **details):
        """The event, or its relay. A conflict with the base stops both."""
        sha = pull.merge_commit or self.remote.merge_commit(pull.base_tip(), pull.head, "Test")
        if not sha:
            return None
        restricted = pull.fork or "dependabot[bot]" in (by, pull.author)
        if self.relays_everything or (restricted and self.relay):
            return payloads.workflow_run(pull, by, name)
        return payloads.pull_request(pull, action, by, sha, restricted, name, **details)

    def push_event(self, branch, before, after, by):
        return payloads.push(self, branch, before, after, by)

    def schedule_event(self):
        return payloads.schedule(self)

    def manual_event(self, pull, by):
        return payloads.workflow_dispatch(self, {"pull-request": f"#{pull.number}"}, by)

    def adapter(self):
        return GitHubHost(self.schedule_event().context())

    def forbid_comments(self):
        self.permissions |= {"issues": "read", "pull-requests": "read"}

    def hide_ended_runs(self):
        del self.permissions["actions"]

    def dispatch(self, inputs=None, by="maintainer"):
        return self.emit(payloads.workflow_dispatch(self, inputs or {}, by))

    def emit(self, event):
        if self.published:
            self.violations += self.published.payload_problems(event.name, event.payload)
        return super().emit(event)

    def git_shortcut(self, token):
        """Variables that let git reach the repository on disk, which takes half the processes.

        There are none if the server might refuse or disturb one of git's requests.
        """
        disturbed = self.faults.may_strike_git(self.repository)
        has_rules = self.protected or self.settings.rulesets or self.settings.apps
        needs_server = has_rules or disturbed or not self.allows(token, "contents", "write")
        if needs_server or not self.may_skip_transport:
            return {}
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{self.remote.path.as_uri()}.insteadOf",
            "GIT_CONFIG_VALUE_0": self.html_url,
        }

    def notice_direct_pushes(self):
        """The server does not see a push that takes the shortcut."""
        with self.lock:
            for pull in self.pulls() if self.may_skip_transport else ():
                tip = pull.state == "open" and not pull.fork and self.remote.sha(pull.ref)
                moved = tip and tip != pull.head
                if moved and self.remote.git("show", "-s", "--format=%cn", tip) == "roundtable-bot":
                    pull.follow_branch()

    def knows(self, token):
        fixed = (self.token, self.read_only_token, ADMIN_TOKEN, WRITER_TOKEN)
        return token in fixed or self.settings.app_of(token) is not None

    def login_of(self, token):
        if app := self.settings.app_of(token):
            return f"{app.slug}[bot]"
        return FakeGitHub.bot_login if self.settings.apps else self.bot_login

    def use_app(self):
        """From now on, events run as the workflows for an App run them."""
        environment, app = self.settings.environments["roundtable"], self.settings.apps[-1]
        assert environment.admits(f"refs/heads/{self.default_branch}")
        self.secrets |= environment.secrets | environment.variables
        self.relays_everything, self.bot_login = True, f"{app.slug}[bot]"

    def allows(self, token, permission, level):
        if token in (ADMIN_TOKEN, WRITER_TOKEN):
            return token == ADMIN_TOKEN or permission != "administration"
        if app := self.settings.app_of(token):
            return app.permissions.get(permission.replace("-", "_")) in LEVELS[level]
        if token not in (self.token, self.read_only_token):
            return False
        granted = self.permissions.get(permission) in LEVELS[level]
        return granted and (level == "read" or token == self.token)
