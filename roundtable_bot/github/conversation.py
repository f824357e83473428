"""One issue or pull request: its log, its comments, and posting each of ours exactly once."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from roundtable_bot.change.diff import read_change
from roundtable_bot.core.pulls import ClaimPosts, NoteLogin, PostsClaimed, PullState
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.github.client import ATTEMPTS, Unanswered
from roundtable_bot.github.records import Account, Comment, Pull
from roundtable_bot.github.site import Site
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.origin import NoSuchRef
from roundtable_bot.reviews.dismissal import learn_submission
from roundtable_bot.runner.redaction import learn_change

# GitHub takes 65,536 characters.
LONGEST_COMMENT = 60_000
POSTING_SECONDS = 300

_MARKER = re.compile(r"<!-- roundtable:(\S+) -->")


def topic_of(number: int, *, is_pull: bool = True) -> str:
    return f"{'pr' if is_pull else 'issue'}-{number}"


class Conversation:
    def __init__(self, site: Site, number: int, *, is_pull: bool) -> None:
        self.site, self.number = site, number
        self.journal = Journal(site.store, topic_of(number, is_pull=is_pull))
        self.comments: list[Comment] = []
        # Commands that ride along with the next push to the log.
        self.deferred: list[Command] = []
        self._logins = {site.context.bot_login.lower()}

    @property
    def state(self) -> State:
        return self.journal.state

    def learn_secrets(self, pull: Pull | None) -> None:
        """What people write here may quote a key, the reviewed change or the current one."""
        site, submission = self.site, self.state[Review].submission
        site.known_config()
        # A diff that is gone, or that has no base, must not keep a command from its answer.
        if submission:
            with suppress(UsageError, NoSuchRef):
                site.clone.fetch_related(submission.base, submission.head)
            learn_submission(site.masker, site.context.environ, site.clone.repository, submission)
        if pull and not (submission and submission.head == pull.head):
            with suppress(UsageError, NoSuchRef):
                base, head = site.clone.fetch_related(f"refs/heads/{pull.base}", pull.head)
                learn_change(site.masker, read_change(head.repository, base.commit, head.commit))

    def marked(self, key: str, body: str) -> str:
        """The text of any comment of ours: masked, cut to fit, and under its marker."""
        body = self.site.masked(body)
        if len(body) > LONGEST_COMMENT:
            # Cut at a line's end, so that no code span is left open with its text laid bare.
            body = body[:LONGEST_COMMENT].rpartition("\n")[0] + "\n\n… The rest is in the log."
        return f"<!-- roundtable:{key} -->\n{body.strip()}"

    def look(self) -> None:
        self.comments = self.site.api.comments(self.number)

    def record(self, *commands: Command) -> list[Event]:
        events = self.journal.submit(*self.deferred, *commands)
        self.deferred.clear()
        return events

    def key_of(self, comment: Comment) -> str | None:
        """What one of our comments stands for. Anyone can paste a marker, so the author counts."""
        ours = comment.author.login.lower() in self._logins | self.state[PullState].logins
        found = _MARKER.match(comment.body)
        return found[1] if found and ours else None

    def find(self, key: str) -> list[Comment]:
        return [comment for comment in self.comments if self.key_of(comment) == key]

    def reply(self, key: str, body: str) -> None:
        with self.posting(lambda: set() if self.find(key) else {key}, self.look):
            self.post(key, body)

    def post(self, key: str, body: str) -> None:
        """Add the comment unless it is there. Call it inside `posting`."""

        def create() -> Account:
            text = self.marked(key, body)
            self.comments.append(self.site.api.comment(self.number, text))
            return self.comments[-1].author

        self.send(create, lambda: bool(self.find(key)), self.look)

    def send(
        self, create: Callable[[], Account], exists: Callable[[], bool], look: Callable[[], None]
    ) -> None:
        """Create something. If GitHub's answer is lost, look before trying again."""
        for attempt in range(1, ATTEMPTS + 1):
            if exists():
                return
            try:
                self._note_author(create().login.lower())
                return
            except Unanswered:
                if attempt == ATTEMPTS:
                    raise
                time.sleep(attempt / 2)
                look()

    @contextmanager
    def posting(self, missing: Callable[[], set[str]], look: Callable[[], None]) -> Iterator[None]:
        """Inside, only this run creates what is `missing`, and `look` has been called afresh."""
        holder, pause = self.site.holder, 0.5
        while keys := missing():
            claim = ClaimPosts(tuple(sorted(keys)), holder.name, POSTING_SECONDS, holder.gone)
            won = any(isinstance(event, PostsClaimed) for event in self.record(claim))
            if not won:
                time.sleep(pause := min(pause * 1.5, 15))
                self.journal.refresh()
            look()
            if won and missing() <= keys:
                break
        try:
            yield
        finally:
            if unposted := tuple(sorted(keys & missing())):
                # If this fails, the claim expires.
                with suppress(RoundtableError):
                    self.journal.submit(ClaimPosts(unposted, holder.name, 0, holder.gone))

    def _note_author(self, login: str) -> None:
        if login and login not in self._logins | self.state[PullState].logins:
            self._logins.add(login)
            self.deferred.append(NoteLogin(login))
            self.site.console.annotate(
                "warning", f"The token posts as {login}. Set the input `bot-login` to that name."
            )
