"""The comments and the journal of one pull request or issue, and posting exactly once."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from roundtable_bot.core.pulls import ClaimPosts, NoteLogin, PostsClaimed, PullState
from roundtable_bot.core.state import Command, Event, State
from roundtable_bot.errors import RoundtableError
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.masking import Masker
from roundtable_bot.pulls.console import Console
from roundtable_bot.pulls.host import Account, Comment, Host, HostError, Item, Pull, Unanswered
from roundtable_bot.render import one_line, prose
from roundtable_bot.runner.run import Holder

POST_ATTEMPTS = 4
POSTING_SECONDS = 300

_MARKER = re.compile(r"<!-- roundtable:(\S+) -->")


class _ClaimMissing(Command):
    missing: Callable[[State], set[str]]
    holder: Holder

    def decide(self, state: State, now: float) -> Sequence[Event]:
        keys, holder = tuple(sorted(self.missing(state))), self.holder
        claim = ClaimPosts(keys, holder.name, POSTING_SECONDS, holder.gone)
        return claim.decide(state, now) if keys else ()


class Discussion:
    """Each comment of ours starts with a hidden marker, whose key says what it is for."""

    def __init__(
        self, host: Host, item: Item, store: Store, holder: Holder, console: Console
    ) -> None:
        self.host, self.item, self.console, self._holder = host, item, console, holder
        self.store, self.masker = store, store.masker
        self.journal = Journal(store, item.topic)
        self.comments: list[Comment] = []
        self.thread_comments: list[Comment] = []
        # Commands that are stored with the next push to the log, to save one of their own.
        self.deferred: list[Command] = []
        # Their approvals count for nothing, so the log does not have them.
        self.approvers_without_access: list[str] = []
        self._logins = {host.bot_login.lower()}

    @property
    def state(self) -> State:
        return self.journal.state

    def refresh(self) -> None:
        self.journal.refresh()
        self.fetch_comments()

    def fetch_comments(self) -> None:
        self.comments = self.host.comments(self.item)

    def fetch_threads(self) -> None:
        self.thread_comments = self.host.thread_comments(self.item.number)

    def add_event_comment(self, comment: Comment) -> None:
        """As it was written. The host may not list it yet, or it may have been edited since."""
        listed = self.thread_comments if comment.in_thread else self.comments
        listed[:] = {each.id: each for each in (*listed, comment)}.values()

    def record(self, *commands: Command) -> list[Event]:
        events = self.journal.submit(*self.deferred, *commands)
        self.deferred.clear()
        return events

    def comment_body(self, key: str, text: str) -> str:
        """Any comment of ours: masked, cut to fit, and under its marker."""
        text, limit = _masked_markdown(self.masker, text), self.host.max_comment_length
        if len(text) > limit:
            # Cut at a line's end, so that no code span is left open with its text unescaped.
            text = text[:limit].rpartition("\n")[0] + "\n\n… The rest is in the log."
        return self.host.posted_text(f"<!-- roundtable:{key} -->\n{text.strip()}")

    def key_of(self, comment: Comment) -> str | None:
        """None if the comment is not ours. Anyone can paste a marker, so the author counts."""
        ours = comment.author.login.lower() in self._logins | self.state[PullState].logins
        found = _MARKER.match(comment.body)
        return found[1] if found and ours else None

    def find(self, key: str) -> list[Comment]:
        return [c for c in (*self.comments, *self.thread_comments) if self.key_of(c) == key]

    def finding_threads(self) -> dict[str, list[Comment]]:
        """Each finding's comments, oldest first."""
        threads: dict[str, list[Comment]] = {}
        by_first: dict[int | None, list[Comment]] = {}
        for comment in sorted(self.thread_comments, key=lambda c: c.id):
            kind, _, rest = (self.key_of(comment) or "").partition(":")
            if comment.reply_to in by_first:
                by_first[comment.reply_to].append(comment)
            elif kind == "finding" and comment.reply_to is None:
                by_first[comment.id] = threads.setdefault(rest.partition(":")[0], [comment])
        return threads

    def answer(self, asked: Comment, key: str, text: str) -> None:
        """Post once: in the thread of the comment `asked`, if it has one."""
        fetch = self.fetch_threads if asked.in_thread else self.fetch_comments
        with self.claim(lambda: set() if self.find(key) else {key}, fetch):
            self.post(key, text, (asked.reply_to or asked.id) if asked.in_thread else None)

    def post(self, key: str, text: str, thread: int | None = None) -> None:
        """Add the comment unless it is there. Call it inside `claim`.

        With `thread`, it is a reply in the thread that starts with that comment.
        """

        def create() -> Account:
            body = self.comment_body(key, text)
            if thread:
                posted = self.host.create_reply(self.item.number, thread, body)
            else:
                posted = self.host.create_comment(self.item, body)
            (self.thread_comments if thread else self.comments).append(posted)
            return posted.author

        fetch = self.fetch_threads if thread else self.fetch_comments
        self.create_once(create, lambda: bool(self.find(key)), fetch)

    def create_once(
        self, create: Callable[[], Account], exists: Callable[[], bool], fetch: Callable[[], None]
    ) -> None:
        """If the host's answer is lost, `fetch` and see whether it `exists` before trying again."""
        for attempt in range(1, POST_ATTEMPTS + 1):
            if exists():
                return
            try:
                self._note_author(create().login.lower())
                return
            except Unanswered:
                if attempt == POST_ATTEMPTS:
                    raise
                time.sleep(attempt / 2)
                fetch()

    @contextmanager
    def claim(self, missing: Callable[[], set[str]], fetch: Callable[[], None]) -> Iterator[None]:
        """Inside, only this run posts the `missing` keys. `fetch` is called after claiming them."""
        holder, pause = self._holder, 0.5
        held: set[str] = set()
        try:
            while keys := missing():
                claim = ClaimPosts(tuple(sorted(keys)), holder.name, POSTING_SECONDS, holder.gone)
                won = self._holds(self.state, keys) or any(
                    isinstance(event, PostsClaimed) for event in self.record(claim)
                )
                if won:
                    held |= keys
                else:
                    time.sleep(pause := min(pause * 1.5, 15))
                    self.journal.refresh()
                fetch()
                if won and missing() <= keys:
                    break
            yield
        finally:
            if held and (unposted := tuple(sorted(held & missing()))):
                # If this fails, the claim expires.
                with suppress(RoundtableError):
                    self.journal.submit(ClaimPosts(unposted, holder.name, 0, holder.gone))

    def early_claim(self, missing: Callable[[State], set[str]]) -> Command:
        """Stored with a review's last results, this spares `claim` its push."""
        return _ClaimMissing(
            lambda state: set() if self._holds(state, keys := missing(state)) else keys,
            self._holder,
        )

    def _holds(self, state: State, keys: set[str]) -> bool:
        long_enough = self.journal.clock() + POSTING_SECONDS / 2
        return state[PullState].is_claimed_by(self._holder.name, keys, long_enough)

    def _note_author(self, login: str) -> None:
        if login and login not in self._logins | self.state[PullState].logins:
            self._logins.add(login)
            self.deferred.append(NoteLogin(login))
            self.console.warn(
                f"The token posts as {login}. Set the input `bot-login` to that name."
            )


def find_or_create_pull(
    host: Host, masker: Masker, branch: str, base: str, title: str, body: str
) -> Pull:
    if existing := host.pull_from(branch):
        return existing
    title = one_line(masker.mask(title))[:200]
    try:
        return host.create_pull(branch, base, title, _masked_markdown(masker, body))
    except HostError:
        # Another run may have been quicker, or only the answer was lost.
        if existing := host.pull_from(branch):
            return existing
        raise


def _masked_markdown(masker: Masker, markdown: str) -> str:
    """A last check for secrets. A mask can remove a fence, so the text is then escaped again."""
    masked = masker.mask(markdown)
    return markdown if masked == markdown else prose(masked)
