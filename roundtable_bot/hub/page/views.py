"""Chooses the admin page's template for a topic, and computes the values that it shows."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import State, TopicKind
from roundtable_bot.core.table.state import PLANNER, Table
from roundtable_bot.core.talk.protocol import Talk
from roundtable_bot.hub.context import Presence
from roundtable_bot.hub.page.cards import Card, Tone
from roundtable_bot.render import plain
from roundtable_bot.reviews.report import report_of

MESSAGES_PER_PAGE = 200
CARDS_PER_GROUP = 100
MAX_MARKERS = 12

View = tuple[str, dict[str, Any]]

_SEAT_TONES: dict[str, Tone] = {
    "approved": "good",
    "rejected": "bad",
    "failed": "paused",
    "waiting": "paused",
}


@dataclass(frozen=True, slots=True)
class SeatMarker:
    """A seat in the drawing of the round table, whose centre is (0, 0)."""

    name: str
    tone: Tone
    x: float
    y: float


def index(cards: list[Card], search: str) -> View:
    found = [card for card in cards if card.matches(search)]
    groups = {
        "Waiting for you": [card for card in found if card.tone == "paused"],
        "In progress": [card for card in found if card.tone != "paused" and not card.is_finished],
        "Finished": [card for card in found if card.is_finished],
    }
    paused = sum(card.tone == "paused" for card in cards)
    return "index", {"groups": groups, "most": CARDS_PER_GROUP, "search": search, "paused": paused}


def detail(state: State, presence: Presence, before: int | None) -> View:
    if state.kind == TopicKind.TABLE:
        return "table", _table(state[Table], presence, before) | {"spend": state[Ledger].spend}
    if state.kind == TopicKind.REVIEW:
        report = report_of(state)
        seats = {seat.name: _SEAT_TONES[seat.status] for seat in report.seats}
        return "review", {"report": report, "review": state[Review], "markers": _markers(seats)}
    return ("talk", {"talk": state[Talk]}) if state.kind == TopicKind.TALK else ("topic", {})


def _table(table: Table, presence: Presence, before: int | None) -> dict[str, Any]:
    messages = table.messages
    end = len(messages) if before is None else bisect_left(messages, before, key=lambda m: m.id)
    start = max(end - MESSAGES_PER_PAGE, 0)
    activity = {name: _activity(table, name) for name in table.agents}
    seen = {a.name: max(presence.last_seen(table, a), a.spoke_at) for a in table.agents.values()}
    return {
        "table": table,
        "messages": messages[start:end],
        "earlier": start,
        "later": len(messages) - end,
        "activity": activity,
        "seen": seen,
        "markers": _markers({name: tone for name, (_, tone) in activity.items()}),
    }


def _activity(table: Table, name: str) -> tuple[str, Tone]:
    if table.agents[name].role == PLANNER:
        its_turn = table.status in ("WAITING_FOR_INPUT", "REVISION_REQUESTED")
        return ("to submit", "busy") if its_turn else ("submitted" if table.round else "", "idle")
    round = table.round
    if round is None or table.status == "WAITING_FOR_INPUT":
        return "", "idle"
    if vote := round.votes.get(name):
        return ("approved", "good") if vote.kind == "APPROVAL" else ("rejected", "bad")
    if name in round.failed:
        return "failed", "paused"
    if name in round.pending:
        is_reviewing = table.status == "IN_REVIEW" or name in table.pending_seats
        return ("reviewing", "busy") if is_reviewing else ("no vote", "idle")
    return "", "idle"


def _markers(tones: dict[str, Tone]) -> list[SeatMarker]:
    shown = list(tones.items())[:MAX_MARKERS]
    angles = (math.tau * place / len(shown) for place in range(len(shown)))
    return [
        SeatMarker(name, tone, round(66 * math.sin(angle), 1), round(-66 * math.cos(angle), 1))
        for (name, tone), angle in zip(shown, angles, strict=True)
    ]


# A longer text is shown as it is, so that no one message makes the page slow.
LONGEST_FORMATTED = 50_000


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))


_PARSER = _Parser("js-default", {"html": False, "breaks": True}).disable("image")


@lru_cache(maxsize=1024)
def markdown(text: str) -> Markup:
    """Untrusted Markdown as HTML, without raw HTML, images or links that are not http."""
    text = plain(text)
    if len(text) > LONGEST_FORMATTED:
        return Markup('<pre class="long" tabindex="0">{}</pre>').format(text)
    tokens = _PARSER.parse(text)
    for token in tokens:
        # A table's alignment is an inline style, which the page's policy forbids.
        token.attrs.pop("style", None)
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs.update(rel="noopener noreferrer nofollow", target="_blank")
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))
