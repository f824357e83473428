"""Reviews of branches and pull requests, as a coding agent asks for them."""

from collections.abc import Sequence

from roundtable_bot import api
from roundtable_bot.change.snapshot import has_edits
from roundtable_bot.errors import UsageError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.payloads import Json
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import find_topic, project_store
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import topic_id
from roundtable_bot.reviews.local import LocalChange, Work, latest_topic

_ONLY_COMMITS = (
    "This verdict is on commits only. For edits and new files that are not committed, "
    'commit them and call again, or call with work="uncommitted".'
)


class _Agent(api.Frontend):
    def on_start(self, change: LocalChange) -> Sequence[str]:
        job = change.job
        left_out = not job.submission.files or has_edits(job.trusted.base.repository)
        return [
            *change.notes,
            *([_ONLY_COMMITS] if change.work == "committed" and left_out else []),
        ]


def review_checkout(hub: Hub, work: Work, plan: str | None) -> Json:
    """What `roundtable-bot local` does, on the same topic."""
    hub.checkout()
    agent = _Agent(hub.environ, hub.workers, hub.masker, may_drop_plan=False)
    return api.review(hub.folder, None, hub.config, work=work, plan=plan, _frontend=agent).as_json()


def reviewed(hub: Hub, branch: str, pull_request: int) -> Journal:
    if branch and pull_request:
        raise UsageError("Give branch or pullRequest, not both.")
    store = Store(hub.checkout(), masker=hub.masker)
    if pull_request:
        fetched = project_store(store.repository, hub.environ)
        journal = find_topic(f"pr-{pull_request}", [fetched] if fetched else [])
    else:
        journal = find_topic(topic_id("branch", branch) if branch else latest_topic(store), [store])
    journal.refresh()
    return journal
