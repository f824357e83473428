"""Reviews of branches and pull requests, as a coding agent asks for them."""

from dataclasses import replace

from roundtable_bot.change.snapshot import has_edits
from roundtable_bot.errors import UsageError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.shapes import Json
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import project_store, store_with
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import topic_id
from roundtable_bot.reviews.local import Work, latest_topic, local_change
from roundtable_bot.reviews.local_merges import record_merges
from roundtable_bot.reviews.review import review

_ONLY_COMMITS = (
    "This verdict is on commits only. For edits and new files that are not committed, "
    'commit them and call again, or call with work="uncommitted".'
)


def review_checkout(hub: Hub, work: Work, plan: str | None) -> Json:
    """What `roundtable-bot local` does, on the same topic."""
    store = Store(hub.checkout(), masker=hub.masker)
    change = local_change(
        store.repository, hub.environ, config=hub.config, work=work, plan=plan, may_drop_plan=False
    )
    record_merges(store, change)
    report = review(store, change.topic, change.job, change.job.trusted.run(hub.workers))
    report = replace(report, warnings=[*report.warnings, *change.notes])
    if work == "committed" and (not report.files or has_edits(store.repository)):
        report = replace(report, warnings=[*report.warnings, _ONLY_COMMITS])
    return report.as_json()


def reviewed(hub: Hub, branch: str, pull_request: int) -> Journal:
    if branch and pull_request:
        raise UsageError("Give branch or pullRequest, not both.")
    store = Store(hub.checkout(), masker=hub.masker)
    if pull_request:
        topic, fetched = f"pr-{pull_request}", project_store(store.repository, hub.environ)
        store = store_with(topic, [fetched] if fetched else [])
    elif branch:
        topic = topic_id("branch", branch)
        store = store_with(topic, [store])
    else:
        topic = latest_topic(store)
    journal = Journal(store, topic)
    journal.refresh()
    return journal
