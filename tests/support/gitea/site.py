"""One repository on a real Gitea, set up as `init --gitea` says."""

import copy
import json
from functools import cache
from types import SimpleNamespace

from roundtable_bot.actions.context import JobContext
from roundtable_bot.gitea.access import Access
from roundtable_bot.gitea.host import GiteaHost
from tests.support.gitea.conversations import WRITERS, Issue, PullRequest
from tests.support.gitea.jobs import Job
from tests.support.gitea.proxy import Proxy
from tests.support.gitea.server import PASSWORD, URL, Server, wait_for
from tests.support.hosts.fake import CONTEXT, FakeHost
from tests.support.hosts.remote import Remote
from tests.support.repos import BIN, Repo

WORKFLOW = ".gitea/workflows/roundtable.yml"
SCOPES = ("write:repository", "write:issue", "read:user")
LOOKUP_SCOPES = ("read:repository", "read:organization")

server_in = cache(Server)


class Synced(dict):
    """A setting of the fake hosts. Here a change to it is made on the server."""

    def __init__(self, apply, initial):
        self._apply = apply
        for key, value in initial.items():
            self[key] = value

    def __setitem__(self, key, value):
        super().__setitem__(key, value)
        self._apply(key, value)


class _OnDisk(Remote):
    def ref(self, name):
        """Gitea may pack its refs."""
        found = self.attempt("rev-parse", "--verify", name)
        return found and found.decode().strip()


class RealGitea(FakeHost):
    """What starts no job with secrets is followed by a run of the timer, if `timer_follows`."""

    bot_login = "roundtable"
    has_suggestions = has_line_ranges = refuses_long_comments = False
    server_folder = None

    def __init__(self, folder, env, *, server=None, with_faults=True):
        super().__init__(folder, env)
        self.server = server = server or server_in(self.server_folder)
        self.command, self.timer_follows = [BIN / "roundtable-bot", "action"], True
        self._proxy = Proxy(self)
        self.server_url = f"http://127.0.0.1:{self._proxy.server_port}" if with_faults else URL
        self.html_url = f"{self.server_url}/{self.repository}"
        self._workshop, self.waiting = self.remote, []
        self.remote = _OnDisk(server.folder / f"data/gitea-repositories/{self.repository}.git", env)

        server.request("POST", "/orgs", {"username": self.owner})
        for repository in server.api("GET", "/repos/search")["data"]:
            server.api("DELETE", f"/repos/{repository['full_name']}")
        for team in server.api("GET", f"/orgs/{self.owner}/teams"):
            if team["name"] != "Owners":
                server.api("DELETE", f"/teams/{team['id']}")
        self._id = server.api("POST", f"/orgs/{self.owner}/repos", {"name": self.name})["id"]
        self.remote.git("config", "uploadpack.allowAnySHA1InWant", "true")
        self.roles = Synced(self._grant, self.roles | {self.bot_login: "write"})
        self.teams = Synced(self._create_team, {})
        self.token = server.token(self.bot_login, *SCOPES)
        self.set_secret("ROUNDTABLE_TOKEN", self.token)
        self.set_secret("ROUNDTABLE_LOOKUP_TOKEN", server.token("admin", *LOOKUP_SCOPES))

        person = Repo.create(folder / "first-clone", env)
        assert person.run("init", "--gitea", "--action", "acme/roundtable@v1").returncode == 0
        files = {WORKFLOW: (person.path / WORKFLOW).read_text()}
        start = self._workshop.ref("refs/heads/main")
        self.send(self._workshop.add_commit("refs/new", start, files, "Set up", "admin"), "main")
        wait_for(lambda: not self.api("GET", "")["empty"], "Gitea to notice the first push")

    def __exit__(self, *_):
        for run in self.runs:
            run.process.kill()
            run.process.wait()
        self.faults.released.set()
        self._proxy.shutdown()
        self._proxy.server_close()

    def api(self, method, path, body=None, by="root"):
        return self.server.api(method, f"/repos/{self.repository}{path}", body, by)

    def set_secret(self, name, value):
        self.api("PUT", f"/actions/secrets/{name}", {"data": value})

    def _grant(self, login, role):
        if role:
            permission = {"permission": WRITERS.get(role, "read")}
            self.api("PUT", f"/collaborators/{self.server.user(login)}", permission)

    def _create_team(self, name, members):
        fields = {"name": name.partition("/")[2], "permission": "read", "units": ["repo.code"]}
        team = self.server.api("POST", f"/orgs/{self.owner}/teams", fields)
        for login in ("admin", *members):
            self.server.api("PUT", f"/teams/{team['id']}/members/{self.server.user(login.lower())}")

    def label_ids(self):
        listed = self.server.listed(f"/repos/{self.repository}/labels")
        return {label["name"]: label["id"] for label in listed}

    def workshop(self):
        """Where people's commits are made. It can read all of the server's objects."""
        (info := self._workshop.path / "objects/info").mkdir(exist_ok=True)
        (info / "alternates").write_text(f"{self.remote.path}/objects\n")
        return self._workshop

    def new_commit(self, parent, files, message, by):
        return self.workshop().add_commit("refs/new", parent, files, message, by)

    def send(self, commit, branch, by="admin", repository=None):
        if repository in (None, self.repository) and self.roles.get(by) not in WRITERS:
            # The fake hosts let anyone's commits reach a branch.
            by = "admin"
        url = URL.replace("//", f"//{self.server.user(by)}:{PASSWORD}@")
        target = f"{url}/{repository or self.repository}"
        self._workshop.git("push", "-qf", target, f"{commit}:refs/heads/{branch}")

    def commit(self, files, branch=None, by="maintainer", message="Change"):
        branch = branch or self.default_branch
        parent = self.remote.sha(f"refs/heads/{branch}") or self.default_tip()
        self.send(commit := self.new_commit(parent, files, message, by), branch, by)
        return commit

    def push(self, files, by="maintainer", message="Change"):
        commit = self.commit(files, by=by, message=message)
        plans = any(path.startswith(".roundtable/plans/") for path in files)
        return self.run_job("push", after=commit) if plans else None

    def open_issue(self, title="An idea", body="", by="author"):
        return Issue(
            self, self.api("POST", "/issues", {"title": title, "body": body}, by)["number"]
        )

    def open_pr(self, files, *, by=None, fork=False, draft=False, title="A change", **how):
        by, base = by or ("stranger" if fork else "author"), how.get("base") or self.default_branch
        branch = how.get("branch") or f"change-{len(self.pulls()) + 1}"
        head = self.remote.sha(how.get("start") or f"refs/heads/{base}")
        if files:
            head = self.new_commit(head, files, title, by)
        if fork:
            self.server.request("POST", f"/repos/{self.repository}/forks", {}, by)
        self.send(head, branch, by, f"{by}/{self.name}" if fork else None)
        fields = {"head": f"{by}:{branch}" if fork else branch, "base": base}
        fields |= {"title": f"WIP: {title}" if draft else title, "body": how.get("body", "")}
        pull = PullRequest(self, self.api("POST", "/pulls", fields, by))
        pull.run = pull.announce("opened")
        return pull

    def pulls(self):
        listed = self.server.listed(f"/repos/{self.repository}/pulls?state=all")
        return sorted((PullRequest(self, data) for data in listed), key=lambda pull: pull.number)

    def status_history(self, sha, context=CONTEXT):
        listed = self.server.listed(f"/repos/{self.repository}/statuses/{sha}?sort=oldest")
        return [
            SimpleNamespace(state=data["status"], **data)
            for data in sorted(listed, key=lambda data: data["id"])
            if data["context"] == context
        ]

    def all_statuses(self):
        commits = self.remote.git("rev-list", "--glob=refs/pull").split()
        return [status for commit in commits for status in self.status_history(commit)]

    def claim_jobs(self):
        while task := self.server.as_runner("FetchTask").get("task"):
            job = Job(self, task)
            if job.payload["repository"]["id"] == self._id:
                self.waiting.append(job)

    def take_job(self, name, by=None, action="", **fields):
        def is_it(job):
            payload = job.payload
            same = payload.get("action", "").startswith(action) and job.name == name
            return same and by in (None, job.sender) and fields.items() <= payload.items()

        def find():
            self.claim_jobs()
            return next(filter(is_it, reversed(self.waiting)), None)

        try:
            self.waiting.remove(job := wait_for(find, f"a job for {name} {action}", 20))
        except AssertionError as error:
            error.add_note(str([(j.name, j.payload.get("action"), j.sender) for j in self.waiting]))
            raise
        return job

    def run_job(self, name, by=None, **fields):
        job = self.take_job(name, by and self.server.user(by), **fields)
        return self.emit(job) if job.has_secrets or not self.timer_follows else self.schedule()

    def dispatched(self, inputs, by="maintainer"):
        fields = {"ref": self.default_branch, "inputs": inputs}
        self.api("POST", "/actions/workflows/roundtable.yml/dispatches", fields, by)
        return self.take_job("workflow_dispatch", by)

    def schedule_event(self):
        """The workflow's schedule, without the wait."""
        task = copy.deepcopy(self.dispatched({}).task)
        task["context"]["event_name"] = "schedule"
        return Job(self, task)

    def manual_event(self, pull, by):
        return self.dispatched({"pull-request": str(pull.number)}, by)

    def adapter(self):
        job, path = self.dispatched({}), self.folder / "event.json"
        path.write_text(json.dumps(job.payload))
        given = {"GITHUB_EVENT_PATH": str(path), "GITHUB_TOKEN": job.token_input}
        context = JobContext(job.variables() | job.secrets | given)
        return GiteaHost(context, Access(context))

    def forbid_comments(self):
        scopes = ("write:repository", "read:issue", "read:user")
        self.set_secret("ROUNDTABLE_TOKEN", self.server.token(self.bot_login, *scopes))

    def hide_ended_runs(self):
        self.faults.fail("GET .*/actions/runs/", 404, "Not Found", times=float("inf"))

    def git_shortcut(self, token):
        """Fetches are most of git's requests, and can read from disk. Pushes still go to Gitea."""
        if not self.may_skip_transport:
            return {}
        return {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": f"url.{self.remote.path.as_uri()}.insteadOf",
            "GIT_CONFIG_VALUE_0": self.html_url,
            "GIT_CONFIG_KEY_1": f"url.{self.html_url}.pushInsteadOf",
            "GIT_CONFIG_VALUE_1": self.html_url,
        }

    def _made_by_gitea(self, *_):
        raise NotImplementedError("Gitea makes its own events.")

    comment_event = thread_event = review_event = pull_event = push_event = _made_by_gitea
