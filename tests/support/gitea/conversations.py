"""Issues and pull requests on Gitea, as in `hosts/conversations.py`. Every view is read afresh."""

import re
from types import SimpleNamespace

from tests.support.gitea.server import wait_for
from tests.support.hosts.diffs import changed_files

WRITERS = {"admin": "admin", "maintain": "write", "write": "write"}
REVIEW_EVENTS = {"CHANGES_REQUESTED": "REQUEST_CHANGES", "COMMENTED": "COMMENT"}


class Comment:
    def __init__(self, host, data):
        self.host, self.data, self.id, self.user = host, data, data["id"], data["user"]["login"]
        self.body = data["body"]
        self.edited_at = data["updated_at"] if data["updated_at"] != data["created_at"] else None

    def reactions(self):
        listed = self.host.api("GET", f"/issues/comments/{self.id}/reactions")
        return [reaction["content"] for reaction in listed or ()]


class Comments(list):
    """As on the fake hosts, to take a comment from the list is to delete it."""

    def remove(self, comment):
        comment.host.api("DELETE", f"/issues/comments/{comment.id}")

    def clear(self):
        for comment in self:
            self.remove(comment)


class Thread:
    """A line comment that is no reply, and the later ones on its line."""

    start_line = None

    def __init__(self, pull, first):
        self.pull, self.id, self.first = pull, first.id, first.data
        self.path, self.line = first.data["path"], first.data["position"]

    def __eq__(self, other):
        return self.id == other.id

    @property
    def comments(self):
        return next(each for each in self.pull.conversations() if each[0].id == self.id)

    @property
    def body(self):
        return self.comments[0].body

    @property
    def replies(self):
        return self.comments[1:]

    @property
    def resolved(self):
        """Gitea has no route to resolve a thread, so the panel's last word in it must do."""
        ours = "\n".join(c.body for c in self.replies if c.user == self.pull.host.bot_login)
        states = re.findall(r"^<!-- roundtable:state:\S+:(\w+) -->", ours, re.MULTILINE)
        return bool(states) and states[-1] in ("fixed", "cleared", "dismissed")


class Issue:
    def __init__(self, host, number):
        self.host, self.number, self._path = host, number, f"/issues/{number}"

    def __eq__(self, other):
        return self.number == other.number

    @property
    def comments(self):
        listed = self.host.api("GET", f"{self._path}/comments")
        return Comments(Comment(self.host, data) for data in listed)

    def bot_comments(self):
        return [comment for comment in self.comments if comment.user == self.host.bot_login]

    def comment(self, text, by="maintainer"):
        self.host.api("POST", f"{self._path}/comments", {"body": text}, by)
        if self.host.roles.get(by, "read") is None:
            # Gitea hands out no more jobs while one waits whose sender is gone.
            self.host.take_job("issue_comment", by)
            self.host.server.delete_user(by)
            return self.host.schedule()
        return self._run_job("issue_comment", by)

    def _run_job(self, name, by):
        return self.host.run_job(name, by)

    def add_comment(self, text, by):
        with self.host.held():
            self.comment(text, by)
        return self.comments[-1]

    def edit_comment(self, comment, text):
        # Gitea's times are in whole seconds, so an edit shows only from the next one on.
        def edited():
            self.host.api("PATCH", f"/issues/comments/{comment.id}", {"body": f"{text} "})
            data = self.host.api("PATCH", f"/issues/comments/{comment.id}", {"body": text})
            return Comment(self.host, data).edited_at

        wait_for(edited, "the edit to show")
        return self.host.schedule()

    def labels(self):
        return sorted(label["name"] for label in self.host.api("GET", f"{self._path}/labels"))

    def add_label(self, name, by="maintainer"):
        if name not in self.host.label_ids():
            self.host.api("POST", "/labels", {"name": name, "color": "#ededed"})
        self.host.api("POST", f"{self._path}/labels", {"labels": [name]}, by)

    def remove_label(self, name):
        self.host.api("DELETE", f"{self._path}/labels/{self.host.label_ids()[name]}")


class PullRequest(Issue):
    def __init__(self, host, data):
        super().__init__(host, data["number"])
        self._pull, self.author = f"/pulls/{self.number}", data["user"]["login"]
        self.branch, self.source = data["head"]["label"], data["head"]["repo"]["full_name"]

    @property
    def data(self):
        return self.host.api("GET", self._pull)

    head = property(lambda self: self.data["head"]["sha"])
    base = property(lambda self: self.data["base"]["ref"])
    body = property(lambda self: self.data["body"])
    state = property(lambda self: self.data["state"])
    merged = property(lambda self: self.data["merged"])
    merge_commit = property(lambda self: self.data["merge_commit_sha"])

    def _run_job(self, name, by):
        if self.source != self.host.repository and self.host.roles.get(by) not in WRITERS:
            # Gitea holds back the job until a maintainer approves it.
            return self.host.schedule()
        return super()._run_job(name, by)

    def commits(self):
        span = f"{self.data['merge_base']}..{self.head}"
        return self.host.remote.git("rev-list", "--reverse", span).split()

    def status(self):
        return self.host.status(self.head)

    def files(self):
        return changed_files(self.host.remote, self.data["merge_base"], self.head)

    def push(self, files, by=None, message="Change"):
        return self._move(self.host.new_commit(self.head, files, message, by or self.author), by)

    def force_push(self, files, by=None, message="Change again"):
        return self._move(self.host.new_commit(self._tip(), files, message, by or self.author), by)

    def rebase(self, by=None):
        return self._move(self.host.workshop().rebased(self._tip(), self.head), by)

    def _tip(self):
        return self.host.remote.sha(self.base)

    def _move(self, commit, by):
        self.host.send(commit, self.branch, by or self.author, self.source)
        return self.announce("synchronize")

    def follow_branch(self):
        """Gitea does it by itself."""

    def announce(self, action):
        """Run the job that Gitea starts for what was just done."""
        return self.host.run_job("pull_request_target", action=action, number=self.number)

    def edit(self, *, by=None, **fields):
        self.host.api("PATCH", self._pull, fields, by or self.author)
        return self.announce("edited")

    def mark_ready(self, by=None):
        return self.edit(title=self.data["title"].removeprefix("WIP: "), by=by)

    def close(self, by=None):
        self.host.api("PATCH", self._pull, {"state": "closed"}, by or self.author)
        return self.announce("closed")

    def reopen(self, by=None):
        self.host.api("PATCH", self._pull, {"state": "open"}, by or self.author)
        return self.announce("reopened")

    def try_to_merge(self, method="merge", by="maintainer"):
        """Gitea's reason for refusing, or None if it merged."""
        path = f"/repos/{self.host.repository}{self._pull}/merge"

        def answer():
            reply = self.host.server.request("POST", path, {"Do": method}, by)
            return "try again later" not in reply.text and [reply]

        (reply,) = wait_for(answer, "Gitea's check for conflicts")
        return None if reply.is_success else reply.json()["message"]

    def merge(self, method="merge", by="maintainer"):
        refusal = self.try_to_merge(method, by)
        assert refusal is None, refusal
        return self.announce("closed")

    @property
    def reviews(self):
        listed = self.host.server.listed(f"/repos/{self.host.repository}{self._pull}/reviews")
        return [SimpleNamespace(**data) for data in listed]

    def review(self, by, state="APPROVED"):
        fields = {"event": REVIEW_EVENTS.get(state, state), "body": "Read."}
        if by == self.author:
            # Gitea refuses it, so there is nothing for the product to ignore.
            return None
        self.host.api("POST", f"{self._pull}/reviews", fields, by)
        suffix = "_comment" if state == "COMMENTED" else ""
        return self._run_job(f"pull_request_review{suffix}", by)

    def dismiss_review(self, review, by="admin"):
        self.host.api("POST", f"{self._pull}/reviews/{review.id}/dismissals", {"message": "x"}, by)
        return self.host.schedule()

    def conversations(self):
        listed = [
            Comment(self.host, data)
            for review in self.reviews
            if review.comments_count and review.state != "PENDING"
            for data in self.host.api("GET", f"{self._pull}/reviews/{review.id}/comments")
        ]
        threads = []
        for comment in sorted(listed, key=lambda each: each.id):
            place = comment.data["path"], comment.data["position"]
            above = [t for t in threads if (t[0].data["path"], t[0].data["position"]) == place]
            is_ours = comment.user == self.host.bot_login
            if above and not (is_ours and re.match("<!-- roundtable:fi", comment.body)):
                above[-1].append(comment)
            else:
                threads.append([comment])
        return threads

    @property
    def threads(self):
        return [Thread(self, comments[0]) for comments in self.conversations()]

    def open_threads(self):
        return [thread for thread in self.threads if not thread.resolved]

    def reply(self, thread, text, by="author"):
        """The button under a thread."""
        fields = {"origin": "timeline", "side": "proposed", "single_review": "true"}
        fields |= {"path": thread.path, "line": thread.line, "content": text}
        fields |= {"reply": thread.first["pull_request_review_id"], "latest_commit_id": self.head}
        path = f"/{self.host.repository}{self._pull}/files/reviews/comments"
        self.host.server.submit_form(path, fields, by)
        return self._run_job("issue_comment", by)

    def add_reply(self, thread, text, by="author"):
        with self.host.held():
            self.reply(thread, text, by)
        return thread.comments[-1]

    def start_thread(self, text, path, line, by="maintainer"):
        comments = [{"path": path, "new_position": line, "body": text}]
        self.host.api(
            "POST", f"{self._pull}/reviews", {"event": "COMMENT", "comments": comments}, by
        )
        return self.host.run_job("pull_request_review_comment", by)
