"""`log --format html`: a topic's page as one file that needs no server."""

from collections.abc import Mapping

from roundtable_bot.audit.timeline import Timeline
from roundtable_bot.log.shared import remote_option
from roundtable_bot.log.store import LOCAL_REF
from roundtable_bot.pages import views
from roundtable_bot.pages.cards import Card, card_of
from roundtable_bot.pages.checkout import Checkout
from roundtable_bot.pages.reviews import CodeCache
from roundtable_bot.pages.tables import table_values


def export(timeline: Timeline, environ: Mapping[str, str], remote: str | None) -> str:
    """`remote` is the one that the log is shared through, if it is."""
    state, snapshot = timeline.state, timeline.topic.snapshot
    repository = snapshot.repository
    situation = Checkout(repository).situation(state)
    card = card_of(state, situation) or Card(state.topic, "log", state.topic, "record")
    if card.kind == "table":
        view = "table", table_values(state, most=None)
    else:
        view = views.topic(timeline, situation.activity, CodeCache(repository, environ))
    project = repository.top.name if repository.top else ""
    is_local = snapshot.ref == LOCAL_REF or remote is not None
    values = {"card": card, "is_local": is_local, "snapshot": snapshot}
    return views.render_view(view, project, None, remote=remote_option(remote), **values)
