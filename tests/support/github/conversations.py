"""Issues and pull requests: what people do on them, and what they see there.

A method that would start a workflow returns its run, or None if no run took place.
"""

from functools import lru_cache

from tests.support.github import payloads
from tests.support.github.diffs import changed_files, followed_line
from tests.support.github.records import Comment, Label, Review, ReviewComment, next_id, now


class Issue:
    is_pull = False

    def __init__(self, github, *, title, body, author):
        self.github, self.title, self.body, self.author = github, title, body, author
        self.id, self.number = next_id(), github.take_number()
        self.state, self.closed_at = "open", None
        self.created_at = self.updated_at = now()
        self.comments, self.label_records = [], []
        self.html_url = f"{github.html_url}/{'pull' if self.is_pull else 'issues'}/{self.number}"
        github.issues[self.number] = self

    def comment(self, text, by="maintainer"):
        comment = self.add_comment(text, by)
        return self.github.emit(payloads.issue_comment(self, comment, "created"))

    def edit_comment(self, comment, text):
        changes = {"body": {"from": comment.body}}
        comment.edit(text)
        return self.github.emit(payloads.issue_comment(self, comment, "edited", changes=changes))

    def add_comment(self, text, by):
        """A comment that starts no workflow."""
        self.comments.append(comment := Comment(number=self.number, user=by, body=text))
        self.updated_at = now()
        return comment

    def add_label(self, name):
        label = self.github.labels.setdefault(name.lower(), Label(name=name))
        if label not in self.label_records:
            self.label_records.append(label)

    def remove_label(self, name):
        self.label_records.remove(self.github.labels[name.lower()])

    def set_state(self, state):
        self.state, self.updated_at = state, now()
        self.closed_at = now() if state == "closed" else None

    def bot_comments(self):
        return [comment for comment in self.comments if comment.user == self.github.bot_login]

    def labels(self):
        return sorted(label.name for label in self.label_records)


class PullRequest(Issue):
    is_pull = True

    def __init__(self, github, *, branch, base, draft, fork=False, **conversation):
        self.branch, self.base, self.draft, self.fork = branch, base, draft, fork
        self.owner = conversation["author"] if fork else github.owner
        self.ref = branch_ref(github, self.owner, branch)
        self.reviews, self.threads, self.landed = [], [], []
        self.merged_at = self.merged_by = self.merge_commit = None
        with github.lock:
            super().__init__(github, **conversation)
            self.follow_branch()

    @property
    def merged(self):
        return self.merged_at is not None

    def push(self, files, by=None, message="Change"):
        return self._push(self.head, files, by, message)

    def force_push(self, files, by=None, message="Change again"):
        """Replace all the commits with one on the base's tip. The old ones are gone for good."""
        return self._push(self._base_tip(), files, by, message, forget=True)

    def rebase(self, by=None):
        return self._move(self.github.remote.rebased(self._base_tip(), self.head), by)

    def merge_base_in(self, by=None):
        """The "Update branch" button."""
        return self._move(self._merged(self.head, self._base_tip(), f"Merge {self.base}"), by)

    def edit(self, *, title=None, body=None, base=None, by=None):
        changes = self.change(title=title, body=body, base=base)
        return self.announce("edited", by, changes=changes)

    def mark_ready(self, by=None):
        self.draft = False
        return self.announce("ready_for_review", by)

    def close(self, by=None):
        self.set_state("closed")
        return self.announce("closed", by)

    def reopen(self, by=None):
        self.set_state("open")
        self.follow_branch()
        return self.announce("reopened", by)

    def merge(self, method="merge", by="maintainer"):
        """Merge, squash or rebase, whatever the status says, as an admin may."""
        assert self.state == "open" and method in ("merge", "squash", "rebase")
        github, before = self.github, self._base_tip()
        if method == "rebase":
            after = github.remote.rebased(before, self.head)
        else:
            message = f"{self.title} (#{self.number})"
            after = self._merged(before, self.head, message, squash=method == "squash")
        github.remote.git("update-ref", f"refs/heads/{self.base}", after)
        self.merged_at, self.merged_by, self.merge_commit = now(), by, after
        self.landed = github.remote.commits(before, after)
        self.set_state("closed")
        closed = self.announce("closed", by)
        return github.announce_push(self.base, before, after, by) or closed

    def enqueue(self, by="maintainer"):
        """Join the merge queue. The group's commit is then `queued_head`."""
        base = self._base_tip()
        ref = f"refs/heads/gh-readonly-queue/{self.base}/pr-{self.number}-{base}"
        self.queued_head = self._merged(base, self.head, f"Merge pull request #{self.number}")
        self.github.remote.git("update-ref", ref, self.queued_head)
        return self.github.emit(payloads.merge_group(self, ref, base, by))

    def reply(self, thread, text, by="author"):
        """Replies in a thread start no workflow of ours."""
        review = Review(user=by, body="", state="COMMENTED", commit=self.head)
        self.reviews.append(review)
        thread.comments.append(ReviewComment(number=self.number, user=by, body=text, review=review))
        return thread.comments[-1]

    def status(self):
        return self.github.status(self.head)

    def posted_threads(self):
        return [thread for thread in self.threads if thread.comments[0].review.state != "PENDING"]

    def open_threads(self):
        return [thread for thread in self.posted_threads() if not thread.resolved]

    def files(self):
        return changed_files(self.github.remote, self.base_sha, self.head)

    def commits(self):
        return list(_commits(self.github.remote, self.base_sha, self.head))

    def change(self, *, title, body, base):
        changes = {}
        for name, value in {"title": title, "body": body}.items():
            if value not in (None, getattr(self, name)):
                changes[name] = {"from": getattr(self, name)}
                setattr(self, name, value)
        if base not in (None, self.base):
            changes["base"] = {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}
            self.base = base
            self.base_sha = self._base_tip()
        self.updated_at = now()
        return changes

    def follow_branch(self):
        """As on GitHub, `base_sha` moves only with the head, so it can lag behind the base."""
        remote = self.github.remote
        if not (head := remote.sha(self.ref)):
            self.set_state("closed")
            return
        remote.git("update-ref", f"refs/pull/{self.number}/head", head)
        self.head, self.base_sha, self.updated_at = head, self._base_tip(), now()
        for thread in self.threads:
            thread.line = followed_line(remote, thread, head)

    def announce(self, action, by=None, **extra):
        """Send the `pull_request` event, or its relay. A conflict with the base stops both."""
        github, by = self.github, by or self.author
        sha = self.merge_commit or github.remote.merge_commit(self._base_tip(), self.head, "Test")
        if not sha:
            return None
        restricted = self.fork or "dependabot[bot]" in (by, self.author)
        if restricted and github.relay:
            return github.emit(payloads.workflow_run(self, by))
        return github.emit(payloads.pull_request(self, action, by, sha, restricted, **extra))

    def _base_tip(self):
        return self.github.remote.sha(f"refs/heads/{self.base}")

    def _merged(self, into, other, message, **how):
        commit = self.github.remote.merge_commit(into, other, message, **how)
        assert commit, f"#{self.number} conflicts with {self.base}"
        return commit

    def _push(self, parent, files, by, message, forget=False):
        head = self.github.remote.add_commit(self.ref, parent, files, message, by or self.author)
        return self._move(head, by, forget)

    def _move(self, head, by, forget=False):
        before = self.head
        with self.github.lock:
            self.github.remote.git("update-ref", self.ref, head)
            self.follow_branch()
        if forget:
            self.github.remote.forget_unreachable()
        return self.announce("synchronize", by, before=before, after=head)


@lru_cache(maxsize=16)
def _commits(remote, base_sha, head_sha):
    return remote.commits(base_sha, head_sha)


def branch_ref(github, owner, branch):
    """A fork's branches live in the same repository, under refs that it does not serve."""
    return f"refs/heads/{branch}" if owner == github.owner else f"refs/forks/{owner}/{branch}"
