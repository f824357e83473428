"""The `Host` that the product gets from the in-memory host. It refuses what a real host would.

Like a real adapter, it repeats a request that is safe to repeat, and sends a creation only once.
"""

from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from urllib.parse import quote

from roundtable_bot.core.review.approvals import PersonReview
from roundtable_bot.errors import UsageError
from roundtable_bot.pulls.host import (
    STATUS_NAME,
    Account,
    Comment,
    Host,
    Issue,
    LinesRejected,
    MayNotOpenPull,
    Pull,
    Rejected,
    Status,
    Unanswered,
)
from roundtable_bot.render import fence
from roundtable_bot.reviews.background import Background, Excerpt
from tests.support.hosts import records
from tests.support.hosts.faults import ErrorReply, HangUp, Operation
from tests.support.memory.origin import LocalOrigin, SharedOrigin

ATTEMPTS = 3
MAX_TITLE_LENGTH = 256

# Each optional feature, and the members of `Host` that keep their defaults without it.
FEATURES = {
    "threads": (
        *("max_threads", "thread_comments", "create_threads", "edit_thread_comment"),
        *("create_reply", "resolve_threads", "suggestion"),
    ),
    "resolving": ("resolve_threads",),
    "suggestions": ("suggestion",),
    "labels": ("change_labels",),
    "reactions": ("acknowledge",),
    "background": ("background",),
    "push times": ("first_seen", "last_force_push"),
    "ended runs": ("has_ended",),
}


@dataclass
class Request:
    operation: Operation
    method: str
    path: str

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def body(self):
        return self.path.encode()


def request(method, operation=Operation.OTHER):
    """Makes a method a request that is counted, and that faults can strike. A POST creates."""

    def decorate(handler):
        @wraps(handler)
        def send(self, *args, **named):
            for _ in range(1 if method == "POST" else ATTEMPTS):
                try:
                    with self._request(operation, method, handler.__name__):
                        return handler(self, *args, **named)
                except HangUp:
                    continue
                except ErrorReply as reply:
                    if reply.status < 500:
                        raise _refusal(operation, reply) from None
            raise Unanswered(f"The host did not answer {handler.__name__}. Run again.")

        return send

    return decorate


class MemoryAdapter(Host):
    where_to_add_secrets = "(in the host's settings)"
    poll_seconds = 0.05

    def __init__(self, host, run):
        self._host, self._run = host, run
        self.workspace, self.temp_dir = host.workspace or host.folder, str(host.folder)
        self.run_name, self.run_url = run.name, run.url
        # The account that the token is said to have. `host.bot_login` is the one that it has.
        self.bot_login = type(host).bot_login
        self.max_comment_length, self.max_threads = host.max_comment_length, host.max_threads
        for name in (name for feature in host.lacks for name in FEATURES[feature]):
            default = getattr(Host, name)
            setattr(self, name, default.__get__(self) if callable(default) else default)

    @contextmanager
    def _request(self, operation, method, path):
        sent = Request(operation, method, path)
        self._run.requests.append(sent)
        self._host.requests.append(sent)
        self._host.faults.strike(sent, after=False)
        yield
        self._host.faults.strike(sent, after=True)

    def git_remote(self, folder):
        kind = SharedOrigin if self._host.may_skip_transport else LocalOrigin
        return kind(folder, self._host, self._request)

    def default_branch(self):
        return self._host.default_branch

    def check_rights(self, item, rights):
        if missing := sorted(self._host.withheld_rights & set(rights)):
            raise UsageError(f"The token lacks the right {missing[0]}. Give it another token.")

    @request("GET")
    def may_write(self, login):
        return self._host.roles.get(login) in ("admin", "maintain", "write")

    @request("GET")
    def reviews(self, number):
        return [
            PersonReview(each.id, each.user, each.state.lower(), each.commit)
            for each in self._item(number).reviews
            if each.state != "COMMENTED" and not account(each.user).is_bot
        ]

    @request("GET")
    def team_members(self, team):
        if team not in self._host.teams:
            raise UsageError(f"The token cannot read the team {team}. Give it another token.")
        return {login.lower() for login in self._host.teams[team]}

    def file_url(self, ref, path, line=None):
        return f"{self._host.html_url}/files/{quote(ref)}/{quote(path)}" + (
            f"#L{line}" if line else ""
        )

    @request("GET")
    def issue(self, number):
        item = self._item(number, is_pull=False)
        return Issue(f"#{number}", item.title, item.body)

    @request("GET", Operation.READ_PULL)
    def pull(self, number):
        return pull_of(self._item(number))

    @request("GET")
    def open_pulls(self):
        return self._listing(is_open=True)

    @request("GET")
    def recent_pulls(self, *, is_open):
        return self._listing(is_open=is_open)

    @request("GET")
    def pull_from(self, branch):
        pulls = self._listing(is_open=True)
        return next((each for each in pulls if each.branch == branch and not each.from_fork), None)

    @request("POST", Operation.CREATE_PULL)
    def create_pull(self, branch, base, title, body):
        host = self._host
        if not host.may_open_pulls:
            link = f"{host.html_url}/new/{quote(branch)}"
            raise MayNotOpenPull("The token may not open pull requests.", link)
        if self.pull_from(branch):
            raise Rejected(f"A pull request from {branch} is open already.")
        if not host.remote.commits(f"refs/heads/{base}", f"refs/heads/{branch}"):
            raise Rejected(f"There are no commits between {base} and {branch}.")
        fields = {"title": _checked(title, MAX_TITLE_LENGTH), "body": self._checked_body(body)}
        place = {"branch": branch, "base": base, "draft": False}
        return pull_of(host.pull_class(host, author=host.bot_login, **fields, **place))

    @request("GET", Operation.LIST_COMMENTS)
    def comments(self, item):
        found = self._item(item.number, item.is_pull)
        return [comment_of(found, comment) for comment in found.comments]

    @request("POST", Operation.CREATE_COMMENT)
    def create_comment(self, item, body):
        found = self._item(item.number, item.is_pull)
        return comment_of(found, found.add_comment(self._checked_body(body), self._host.bot_login))

    @request("PUT", Operation.EDIT_COMMENT)
    def edit_comment(self, item, comment, body):
        comments = self._item(item.number, item.is_pull).comments
        self._own(comments, comment).edit(self._checked_body(body))

    @request("DELETE")
    def delete_comment(self, item, comment):
        comments = self._item(item.number, item.is_pull).comments
        comments.remove(self._own(comments, comment))

    @request("GET")
    def status(self, commit):
        found = self._host.status(commit)
        return found and Status(found.state, found.description)

    @request("PUT", Operation.SET_STATUS)
    def set_status(self, commit, status, url):
        host = self._host
        if commit not in (pull.head for pull in host.pulls()) and host.remote.sha(commit) != commit:
            raise Rejected(f"There is no commit {commit}.")
        host.statuses.append(
            records.Status(
                sha=commit,
                context=STATUS_NAME,
                state=status.state,
                description=self.status_text(status.description),
                target_url=url,
                user=host.bot_login,
            )
        )

    def status_text(self, text):
        return " ".join(text.split())[: self._host.max_status_length].strip()

    @request("GET")
    def thread_comments(self, number):
        return thread_comments_of(self._item(number))

    @request("POST", Operation.CREATE_THREADS)
    def create_threads(self, pull, body, threads):
        found, login = self._item(pull.number), self._host.bot_login
        if len(threads) > self.max_threads or pull.head not in (found.head, *found.commits()):
            raise LinesRejected("There are too many threads, or the commit is gone.")
        text = self._checked_body(body)
        review = records.Review(user=login, body=text, state="COMMENTED", commit=pull.head)
        opened = [
            found.new_thread(
                review,
                self._checked_body(comment),
                path=lines.path,
                line=lines.last,
                start_line=lines.first if lines.first != lines.last else None,
            )
            for lines, comment in threads
        ]
        if not all(opened):
            raise LinesRejected("A thread's lines are not in the diff.")
        found.reviews.append(review)
        found.threads += opened
        return account(login)

    @request("PUT", Operation.EDIT_COMMENT)
    def edit_thread_comment(self, number, comment, body):
        comments = [each for thread in self._item(number).threads for each in thread.comments]
        self._own(comments, comment).edit(self._checked_body(body))

    @request("POST", Operation.CREATE_REPLY)
    def create_reply(self, number, first_id, body):
        pull = self._item(number)
        reply = pull.add_reply(
            _thread(pull, first_id), self._checked_body(body), self._host.bot_login
        )
        return comment_of(pull, reply, first_id)

    def resolve_threads(self, number, resolved):
        for first_id, wanted in resolved.items():
            if (thread := _thread(self._item(number), first_id)).resolved != wanted:
                self._set_resolver(thread, self._host.bot_login if wanted else None)

    @request("PUT", Operation.RESOLVE_THREADS)
    def _set_resolver(self, thread, login):
        thread.resolved_by = login

    def suggestion(self, text, line_count):
        return fence(text, "suggestion") if text else "```suggestion\n```"

    def change_labels(self, number, add, remove):
        if add or remove:
            self._change_labels(number, add, remove)

    @request("PUT", Operation.CHANGE_LABELS)
    def _change_labels(self, number, add, remove):
        pull = self._item(number)
        for name in {name.lower() for name in pull.labels()} & set(remove):
            pull.remove_label(name)
        for label in add:
            pull.add_label(label.name)

    @request("PUT", Operation.REACT)
    def acknowledge(self, item, comment):
        place = self._item(item.number, item.is_pull)
        parts = place.threads if comment.in_thread else [place]
        found = _by_id([each for part in parts for each in part.comments], comment.id)
        if not found.reacted:
            found.reacted.append(records.Reaction(user=self._host.bot_login, content="eyes"))

    @request("GET", Operation.READ_BACKGROUND)
    def background(self, pull):
        issues = self._item(pull.number).closes()
        runs = {run.name: run for run in self._host.check_runs if run.sha == pull.head}.values()
        return Background(
            tuple(Excerpt(f"#{issue.number}: {issue.title}", issue.body) for issue in issues),
            tuple(Excerpt(r.name, r.summary or "") for r in runs if r.conclusion == "failure"),
        )

    @request("GET")
    def first_seen(self, commit):
        return min((event.at for event in self._host.events if event.head == commit), default=None)

    @request("GET")
    def last_force_push(self, number):
        return max((push.at for push in self._item(number).force_pushes()), default=None)

    def has_ended(self, run_name):
        return any(run.name == run_name and run.is_over for run in self._host.runs)

    def _item(self, number, is_pull=True):
        item = self._host.issues.get(number)
        if not item or item.is_pull != is_pull:
            raise Rejected(f"There is no {'pull request' if is_pull else 'issue'} #{number}.")
        return item

    def _listing(self, *, is_open):
        pulls = [pull for pull in self._host.pulls() if (pull.state == "open") == is_open]
        pulls.sort(key=lambda pull: (pull.updated_at, pull.id), reverse=True)
        return [pull_of(pull, listed=True) for pull in pulls]

    def _own(self, comments, comment):
        found = _by_id(comments, comment.id)
        if found.user != self._host.bot_login:
            self._host.violations.append(f"The bot tried to change a comment of {found.user}.")
            raise Rejected("Only its author may change a comment.")
        return found

    def _checked_body(self, body):
        return _checked(body, self._host.max_comment_length)


def account(login):
    return Account(login, login.endswith("[bot]"))


def comment_of(item, record, reply_to=None):
    url, edited = f"{item.html_url}#comment-{record.id}", record.edited_at is not None
    author = account(record.user)
    place = (reply_to, isinstance(record, records.ReviewComment))
    return Comment(record.id, author, record.body, url, record.created_at, edited, *place)


def thread_comments_of(pull):
    return [
        comment_of(pull, comment, thread.comments[0].id if index else None)
        for thread in pull.threads
        for index, comment in enumerate(thread.comments)
    ]


def pull_of(record, *, listed=False):
    """A listing leaves out all that `Pull` allows it to."""
    merge = {"merge_commit": record.merge_commit, "merged_by": record.merged_by}
    return Pull(
        number=record.number,
        reference=f"#{record.number}",
        title=record.title,
        body=record.body,
        author=account(record.author),
        url=record.html_url,
        head=record.head,
        branch=record.branch,
        base=record.base,
        base_commit=record.base_sha,
        is_open=record.state == "open",
        draft=record.draft,
        from_fork=record.fork,
        labels=tuple(record.labels()),
        merged=record.merged,
        **(merge if record.merged and not listed else {}),
    )


def _refusal(operation, reply):
    about_lines = (operation, reply.status) == (Operation.CREATE_THREADS, 422)
    return (LinesRejected if about_lines else Rejected)(f"The host refused: {reply.message}")


def _checked(text, limit):
    if not text.strip() or len(text) > limit:
        raise Rejected(f"A text must have 1 to {limit} characters.")
    return text


def _by_id(comments, wanted):
    for comment in comments:
        if comment.id == wanted:
            return comment
    raise Rejected(f"There is no comment {wanted}.")


def _thread(pull, first_id):
    for thread in pull.threads:
        if thread.comments[0].id == first_id:
            return thread
    raise Rejected(f"Comment {first_id} is not the first of a thread.")
