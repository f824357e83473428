"""Events and commands of a pull request or issue: what may be reviewed, and who posts what."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from roundtable_bot.core.review.approvals import Approvals
from roundtable_bot.core.review.submitting import Reread
from roundtable_bot.core.state import Command, Event, Part, State
from roundtable_bot.core.text import Name


@dataclass(frozen=True, slots=True)
class Scope:
    """All that a pull request's author can change about what the panel is asked."""

    head: Name
    base: Name
    plan: str | None


class ReviewAllowed(Event):
    """A pull request's head may be reviewed."""

    scope: Scope
    # None if the config allows it, and nobody had to ask.
    by: str | None

    def apply(self, state: State) -> None:
        state.edit(PullState).allowed = self.scope
        state.edit(Approvals).note_base(self.scope.base)


class PostsClaimed(Event):
    """A host cannot create a comment only if it is absent, so runs agree here on who does it."""

    keys: tuple[str, ...]
    holder: Name
    until: float

    def apply(self, state: State) -> None:
        state.edit(PullState).claims.update(dict.fromkeys(self.keys, self))


class PostedAs(Event):
    """The account under which the panel posts."""

    login: str

    def apply(self, state: State) -> None:
        state.edit(PullState).logins.add(self.login)


class PullState(Part):
    allowed: Scope | None = None
    claims: dict[str, PostsClaimed] = field(default_factory=dict)
    # The accounts that our comments turned out to come from, beside the configured one.
    logins: set[str] = field(default_factory=set)

    def is_claimed_by(self, holder: str, keys: Iterable[str], until: float) -> bool:
        claims = map(self.claims.get, keys)
        return all(c is not None and c.holder == holder and c.until > until for c in claims)


class AllowReview(Command):
    scope: Scope
    by: str | None = None

    def decide(self, state: State, now: float) -> Sequence[Event]:
        before = state[PullState].allowed
        if self.by is None and before == self.scope:
            return ()
        # The same diff can mean something else on another branch, under other guidelines.
        retargeted = before is not None and before.base != self.scope.base
        reread = Reread(self.by or "a new base", new_base=True)
        voiding = reread.decide(state, now) if retargeted else ()
        return [ReviewAllowed(self.scope, self.by), *voiding]


class ClaimPosts(Command):
    """Take all the keys, or none if a live run holds one. A claim of no seconds frees them."""

    keys: tuple[str, ...]
    holder: str
    seconds: float
    gone: Callable[[str], bool]

    def decide(self, state: State, now: float) -> Sequence[Event]:
        claims = state[PullState].claims
        holders = {c.holder for key in self.keys if (c := claims.get(key)) and c.until > now}
        if not all(map(self.gone, holders - {self.holder})):
            return ()
        return [PostsClaimed(self.keys, self.holder, now + self.seconds)]


class NoteLogin(Command):
    login: str

    def decide(self, state: State, now: float) -> Sequence[Event]:
        return [] if self.login in state[PullState].logins else [PostedAs(self.login)]
