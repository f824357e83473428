"""Issues and pull requests: what people do on them, and what they see there.

A method that causes an event returns its run, or None if no run took place.
"""

import re
from functools import lru_cache, partial
from types import SimpleNamespace

from tests.support.hosts.diffs import changed_files, followed_line
from tests.support.hosts.records import Comment, Label, Review, ReviewComment, Thread, next_id, now


class Issue:
    is_pull = False

    def __init__(self, host, *, title, body, author):
        self.host, self.title, self.body, self.author = host, title, body, author
        self.id, self.number = next_id(), host.take_number()
        self.state, self.closed_at = "open", None
        self.created_at = self.updated_at = now()
        self.comments, self.label_records = [], []
        self.html_url = f"{host.html_url}/{'pull' if self.is_pull else 'issues'}/{self.number}"
        host.issues[self.number] = self

    def comment(self, text, by="maintainer"):
        comment = self.add_comment(text, by)
        return self.host.emit(self.host.comment_event(self, comment))

    def edit_comment(self, comment, text):
        old_body = comment.body
        comment.edit(text)
        return self.host.emit(self.host.comment_event(self, comment, old_body))

    def add_comment(self, text, by):
        """A comment that causes no event."""
        self.comments.append(comment := Comment(number=self.number, user=by, body=text))
        self.updated_at = now()
        return comment

    def add_label(self, name):
        label = self.host.labels.setdefault(name.lower(), Label(name=name))
        if label not in self.label_records:
            self.label_records.append(label)

    def remove_label(self, name):
        self.label_records.remove(self.host.labels[name.lower()])

    def set_state(self, state):
        self.state, self.updated_at = state, now()
        self.closed_at = now() if state == "closed" else None

    def bot_comments(self):
        return [comment for comment in self.comments if comment.user == self.host.bot_login]

    def labels(self):
        return sorted(label.name for label in self.label_records)


class PullRequest(Issue):
    is_pull = True
    # Issues of other repositories: its name, whether it is private, and the issue.
    closes_elsewhere = ()

    def __init__(self, host, *, branch, base, draft, fork=False, **conversation):
        self.branch, self.base, self.draft, self.fork = branch, base, draft, fork
        self.owner = conversation["author"] if fork else host.owner
        self.ref = branch_ref(host, self.owner, branch)
        self.reviews, self.threads, self.landed = [], [], []
        self.pushes = []
        self.merged_at = self.merged_by = self.merge_commit = None
        with host.lock:
            super().__init__(host, **conversation)
            self.follow_branch()

    @property
    def merged(self):
        return self.merged_at is not None

    def closes(self):
        numbers = re.findall(
            r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?) #(\d+)", self.body or ""
        )
        issues = (self.host.issues.get(int(number)) for number in numbers)
        return [issue for issue in issues if issue and not issue.is_pull]

    def push(self, files, by=None, message="Change"):
        return self._push(self.head, files, by, message)

    def force_push(self, files, by=None, message="Change again"):
        """Replace all the commits with one on the base's tip. The old ones are gone for good."""
        return self._push(self.base_tip(), files, by, message, forget=True)

    def reset_to(self, commit, by=None):
        """Push a commit that the host has already."""
        return self._move(commit, by)

    def force_pushes(self):
        is_ancestor = partial(self.host.remote.attempt, "merge-base", "--is-ancestor")
        return [push for push in self.pushes if is_ancestor(push.before, push.after) is None]

    def rebase(self, by=None):
        return self._move(self.host.remote.rebased(self.base_tip(), self.head), by)

    def merge_base_in(self, by=None):
        """The "Update branch" button."""
        return self._move(self._merged(self.head, self.base_tip(), f"Merge {self.base}"), by)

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
        host, before = self.host, self.base_tip()
        if method == "rebase":
            after = host.remote.rebased(before, self.head)
        else:
            message = f"{self.title} (#{self.number})"
            after = self._merged(before, self.head, message, squash=method == "squash")
        host.remote.set_ref(f"refs/heads/{self.base}", after)
        self.merged_at, self.merged_by, self.merge_commit = now(), by, after
        self.landed = host.remote.commits(before, after)
        self.set_state("closed")
        closed = self.announce("closed", by)
        return host.announce_push(self.base, before, after, by) or closed

    def reply(self, thread, text, by="author"):
        event = self.host.thread_event(self, self.add_reply(thread, text, by))
        return event and self.host.emit(event)

    def start_thread(self, text, path, line, by="maintainer"):
        self.reviews.append(review := Review(user=by, body="", state="COMMENTED", commit=self.head))
        self.threads.append(thread := self.new_thread(review, text, path=path, line=line))
        return self.host.emit(self.host.thread_event(self, thread.comments[0]))

    def review(self, by, state="APPROVED"):
        self.reviews.append(review := Review(user=by, body="", state=state, commit=self.head))
        event = self.host.review_event(self, review, "submitted", by)
        return event and self.host.emit(event)

    def dismiss_review(self, review, by="admin"):
        review.state = "DISMISSED"
        return self.host.emit(self.host.review_event(self, review, "dismissed", by))

    def add_reply(self, thread, text, by="author"):
        """A reply that causes no event."""
        review = Review(user=by, body="", state="COMMENTED", commit=self.head)
        self.reviews.append(review)
        thread.comments.append(ReviewComment(number=self.number, user=by, body=text, review=review))
        return thread.comments[-1]

    def status(self):
        return self.host.status(self.head)

    def new_thread(self, review, body, *, path, line, start_line=None, side="RIGHT"):
        """A thread that is not yet in `threads`, or None unless one hunk shows all its lines."""
        files = changed_files(self.host.remote, self.base_sha, review.commit)
        file = next((file for file in files if file.path == path), None)
        hunk = file and file.hunk_around(side, line if start_line is None else start_line, line)
        if not hunk:
            return None
        first = ReviewComment(number=self.number, user=review.user, body=body, review=review)
        thread = Thread(
            path=path,
            side=side,
            commit=review.commit,
            line=line,
            original_line=line,
            original_start_line=start_line,
            hunk=hunk,
            comments=[first],
        )
        if review.commit != self.head:
            thread.line = followed_line(self.host.remote, thread, self.head)
        return thread

    def posted_threads(self):
        return [thread for thread in self.threads if thread.comments[0].review.state != "PENDING"]

    def open_threads(self):
        return [thread for thread in self.posted_threads() if not thread.resolved]

    def files(self):
        return changed_files(self.host.remote, self.base_sha, self.head)

    def commits(self):
        return list(_commits(self.host.remote, self.base_sha, self.head))

    def change(self, *, title, body, base):
        changes = {}
        for name, value in {"title": title, "body": body}.items():
            if value not in (None, getattr(self, name)):
                changes[name] = {"from": getattr(self, name)}
                setattr(self, name, value)
        if base not in (None, self.base):
            changes["base"] = {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}
            self.base = base
            self.base_sha = self.base_tip()
        self.updated_at = now()
        return changes

    def follow_branch(self):
        """As on real hosts, `base_sha` moves only with the head, so it can lag behind the base."""
        remote = self.host.remote
        if not (head := remote.sha(self.ref)):
            self.set_state("closed")
            return
        remote.set_ref(f"refs/pull/{self.number}/head", head)
        self.head, self.base_sha, self.updated_at = head, self.base_tip(), now()
        for thread in self.threads:
            thread.line = followed_line(remote, thread, head)

    def announce(self, action, by=None, **extra):
        event = self.host.pull_event(self, action, by or self.author, **extra)
        return event and self.host.emit(event)

    def base_tip(self):
        return self.host.remote.sha(f"refs/heads/{self.base}")

    def _merged(self, into, other, message, **how):
        commit = self.host.remote.merge_commit(into, other, message, **how)
        assert commit, f"#{self.number} conflicts with {self.base}"
        return commit

    def _push(self, parent, files, by, message, forget=False):
        head = self.host.remote.add_commit(self.ref, parent, files, message, by or self.author)
        return self._move(head, by, forget)

    def _move(self, head, by, forget=False):
        before = self.head
        with self.host.lock:
            self.host.remote.set_ref(self.ref, head)
            self.follow_branch()
            self.pushes.append(SimpleNamespace(id=next_id(), before=before, after=head, at=now()))
        if forget:
            self.host.remote.forget_unreachable()
        return self.announce("synchronize", by, before=before, after=head)


@lru_cache(maxsize=16)
def _commits(remote, base_sha, head_sha):
    return remote.commits(base_sha, head_sha)


def branch_ref(host, owner, branch):
    """A fork's branches live in the same repository, under refs that it does not serve."""
    return f"refs/heads/{branch}" if owner == host.owner else f"refs/forks/{owner}/{branch}"
