"""Chooses the template for the list of topics, one topic or the figures, and renders it."""

from typing import Any

from roundtable_bot.audit.stats import Stats
from roundtable_bot.audit.timeline import Timeline
from roundtable_bot.core.state import TopicKind
from roundtable_bot.core.text import counted
from roundtable_bot.log.codec import timestamp
from roundtable_bot.pages.cards import Card
from roundtable_bot.pages.markup import markdown, with_code
from roundtable_bot.pages.reviews import CodeCache, review_values
from roundtable_bot.render import plain, render
from roundtable_bot.runner.activity import Activity
from roundtable_bot.talks import report as talks

CARDS_PER_GROUP = 100

# A template under templates/hub, and its values.
View = tuple[str, dict[str, Any]]

_HELPERS = {
    "counted": counted,
    "markdown": markdown,
    "timestamp": timestamp,
    "with_code": with_code,
}


def render_view(view: View, project: str, form_key: str | None, **more: object) -> str:
    """Without a `form_key` it is a copy: one file, with no script, form or link to the hub."""
    template, values = view
    shared = {"project": project, "form_key": form_key, "live": form_key is not None, "remote": ""}
    return plain(render(f"hub/{template}.html", **{**_HELPERS, **shared, **values, **more}))


def index(cards: list[Card], search: str) -> View:
    found = [card for card in cards if card.matches(search)]
    groups = {
        "Waiting for you": [card for card in found if card.tone == "paused"],
        "Open": [card for card in found if card.tone != "paused" and not card.is_finished],
        "Finished": [card for card in found if card.is_finished],
    }
    paused = sum(card.tone == "paused" for card in cards)
    return "index", {"groups": groups, "most": CARDS_PER_GROUP, "search": search, "paused": paused}


def topic(timeline: Timeline, activity: Activity, code: CodeCache) -> View:
    """For any topic but an open table: see `tables.py`."""
    values: dict[str, Any] = {"timeline": timeline}
    if timeline.report:
        return "review", values | review_values(timeline, activity, code)
    if timeline.state.kind == TopicKind.TALK:
        return "talk", values | {"report": talks.report_of(timeline.state), "activity": activity}
    return "record", values


def stats(figures: Stats) -> View:
    return "stats", {"figures": figures.as_json()}
