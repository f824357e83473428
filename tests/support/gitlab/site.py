"""One project on the fake GitLab: its settings, its merge requests and its webhook's events."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache

from roundtable_bot.gitlab.host import GitLabHost
from roundtable_bot.gitlab.project import Project
from tests.support.gitlab import shapes
from tests.support.gitlab.delivery import Event
from tests.support.gitlab.pipelines import FORK_ID, PROJECT_ID, Pipeline, may_merge
from tests.support.gitlab.server import Server
from tests.support.hosts.conversations import PullRequest
from tests.support.hosts.fake import FakeHost
from tests.support.hosts.faults import Faults, Operation
from tests.support.hosts.records import Review, next_id

ACTIONS = {"opened": "open", "closed": "close", "reopened": "reopen"}


@dataclass
class Version:
    """A version of the diff. A test can move the time of the event that announced it."""

    head: str
    made_at: datetime
    event: Event | None = None
    id: int = field(default_factory=next_id)

    @property
    def at(self):
        return self.event.at if self.event else self.made_at


class MergeRequest(PullRequest):
    may_merge = may_merge

    def __init__(self, host, **details):
        self.versions = []
        super().__init__(host, **details)

    def follow_branch(self):
        super().follow_branch()
        if not self.versions or self.versions[-1].head != self.head:
            self.versions.append(Version(self.head, self.host.tick()))
            if self.host.starts_pipelines:
                self.run_pipeline(in_fork=self.fork)

    def run_pipeline(self, *, in_fork=False, merged_results=False, has_gate_job=True):
        sha, ref = self.head, f"refs/merge-requests/{self.number}/head"
        if merged_results:
            sha, ref = self._merged(self.base_tip(), sha, "Merged results"), f"{ref[:-4]}merge"
        pipeline = Pipeline(sha=sha, ref=ref, number=self.number, head=self.head)
        pipeline.project_id = FORK_ID if in_fork else PROJECT_ID
        pipeline.has_gate_job = has_gate_job
        self.host.pipelines.append(pipeline)
        return pipeline

    def diff_refs(self):
        base = self.host.merge_base(self.base_sha, self.head)
        return {"base_sha": base, "start_sha": self.base_sha, "head_sha": self.head}

    def add_comment(self, text, by):
        return self._timed(super().add_comment(text, by))

    def add_reply(self, thread, text, by="author"):
        return self._timed(super().add_reply(thread, text, by))

    def new_thread(self, review, body, **place):
        thread = super().new_thread(review, body, **place)
        self._timed(thread.comments[0])
        return thread

    def review(self, by, state="APPROVED"):
        self.reviews.append(self._timed(Review(user=by, body="", state=state, commit=self.head)))
        return self.host.emit(self.host.review_event(self, self.reviews[-1], "submitted", by))

    def _timed(self, record):
        record.created_at = self.host.tick()
        return record


class GitLabFaults(Faults):
    def may_strike_git(self):
        matches = (fault.match for fault in self._faults)
        return any(not isinstance(m, Operation) or Operation.PUSH in m for m in matches)


class FakeGitLab(FakeHost):
    """Serves HTTP on loopback, and delivers each event to the installed command."""

    token, job_token = "glpat-" + "w" * 20, "glcbt-" + "j" * 20
    bot_login = f"project_{PROJECT_ID}_bot_1a2b"
    pull_class, pull_sign = MergeRequest, "!"

    def __init__(self, folder, env):
        super().__init__(folder, env)
        self.scopes, self.bot_role, self.shows_jobs = ["api"], "write", True
        self.settings = {
            "only_allow_merge_if_pipeline_succeeds": True,
            "allow_merge_on_skipped_pipeline": False,
            "issues_access_level": "enabled",
        }
        # Names of branches, numbers of issues, and ids of notes.
        self.protected, self.confidential, self.internal = {"main"}, set(), set()
        self.pipelines, self.starts_pipelines = [], True

        self.faults = GitLabFaults()
        self.merge_base = cache(lambda *commits: self.remote.git("merge-base", *commits).strip())
        self._time = datetime.now(UTC).replace(microsecond=0)
        self.later = self._time + timedelta(hours=1)
        self._server = Server(self)
        self.server_url = f"http://127.0.0.1:{self._server.server_port}"
        self.html_url = f"{self.server_url}/{self.repository}"

    def __exit__(self, *_):
        for run in self.runs:
            run.process.kill()
            run.process.wait()
        self.faults.released.set()
        self._server.shutdown()
        self._server.server_close()
        super().__exit__()

    def tick(self):
        """GitLab's times have milliseconds. No two are the same here."""
        self._time += timedelta(milliseconds=1)
        return self._time

    def url_of(self, item):
        return f"{self.html_url}/-/{'merge_requests' if item.is_pull else 'issues'}/{item.number}"

    def branch_with(self, sha):
        return self.remote.git("branch", "--format=%(refname:short)", "--contains", sha).split()[0]

    def webhook(self, kind, by, **payload):
        about = {"object_kind": kind, "user": shapes.user(by), "project": {"id": PROJECT_ID}}
        return Event(self, kind, about | payload)

    def comment_event(self, item, comment, old_body=None, kind=None):
        action = "create" if old_body is None else "update"
        note = {"id": comment.id, "note": comment.body, "type": kind, "action": action}
        subject = {"merge_request" if item.is_pull else "issue": {"iid": item.number}}
        return self.webhook("note", comment.user, object_attributes=note, **subject)

    def thread_event(self, pull, comment):
        return self.comment_event(pull, comment, kind="DiffNote")

    def review_event(self, pull, review, action, by):
        return self._changed(pull, "approved" if review.state == "APPROVED" else "unapproved", by)

    def pull_event(self, pull, action, by, **details):
        event = self._changed(pull, "merge" if pull.merged else ACTIONS.get(action, "update"), by)
        if not (version := pull.versions[-1]).event:
            version.event, event.at = event, version.made_at
        return event

    def _changed(self, pull, action, by):
        state = shapes.listed_merge_request(pull)["state"]
        about = {"iid": pull.number, "action": action, "state": state}
        about["last_commit"] = {"id": pull.head}
        return self.webhook("merge_request", by, object_attributes=about)

    def push_event(self, branch, before, after, by):
        return self.webhook("push", by, ref=f"refs/heads/{branch}", before=before, after=after)

    def schedule_event(self):
        return Event(self, "schedule")

    def manual_event(self, pull, by):
        return Event(self, "web", given={"ROUNDTABLE_MERGE_REQUEST": f"!{pull.number}"})

    def adapter(self):
        project = Project(self.server_url, self.repository, self.token)
        return GitLabHost(project, self.schedule_event().variables())

    def forbid_comments(self):
        self.scopes = ["read_api", "write_repository"]

    def hide_ended_runs(self):
        self.shows_jobs = False

    def git_shortcut(self):
        """Variables that let git reach the repository on disk, unless the server might object."""
        has_rules = self.protected != {"main"} or self.faults.may_strike_git()
        if has_rules or not self.may_skip_transport:
            return {}
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{self.remote.path.as_uri()}.insteadOf",
            "GIT_CONFIG_VALUE_0": f"{self.html_url}.git",
        }

    def notice_direct_pushes(self):
        with self.lock:
            for pull in self.pulls():
                tip = pull.state == "open" and not pull.fork and self.remote.sha(pull.ref)
                moved = tip and tip != pull.head
                if moved and self.remote.git("show", "-s", "--format=%cn", tip) == "roundtable-bot":
                    pull.follow_branch()
