"""Tools that put the repository's own panel to work. No caller chooses its config or base."""

from collections.abc import Sequence
from typing import Annotated, get_args

from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

from roundtable_bot import api
from roundtable_bot.change.snapshot import has_edits
from roundtable_bot.core.review.people import LONGEST_REMARK, AnswerFinding
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.table.inputs import check_name, check_size, one_of
from roundtable_bot.core.table.members import SeatPanel
from roundtable_bot.errors import Refused, UsageError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.payloads import Json
from roundtable_bot.hub.table_review import trusted_base_of
from roundtable_bot.hub.tools.base import Omittable, TopicName, add_tools
from roundtable_bot.hub.tools.waiting import when_done
from roundtable_bot.log.local import find_topic
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import topic_id
from roundtable_bot.reviews.dismissal import learn_local_review
from roundtable_bot.reviews.local import LocalChange, Work, latest_topic
from roundtable_bot.reviews.renames import former_topic
from roundtable_bot.reviews.report import ReviewReport
from roundtable_bot.seats.seating import HOW_TO_SEAT

_ONLY_COMMITS = (
    "This verdict is on commits only. For edits and new files that are not committed, "
    'commit them and call again, or call with work="uncommitted".'
)

WorkName = Annotated[
    str,
    Field(
        description="committed: the branch, against the default branch. staged or uncommitted: "
        "only the work since HEAD."
    ),
    Omittable,
]
Plan = Annotated[
    str,
    Field(description="A merged plan to hold the change to, or none. The branch keeps it."),
    Omittable,
]
Branch = Annotated[
    str, Field(description="A local branch. By default, the current one's last review."), Omittable
]
PullRequest = Annotated[
    int, Field(description="A pull request's number, in place of a branch.", ge=0), Omittable
]
FindingId = Annotated[str, Field(description="The finding's id, such as F1.")]
Answer = Annotated[str, Field(description="Why it does not hold, or how it was fixed.")]
Author = Annotated[str, Field(description="Your name, for the record."), Omittable]


class _AgentFrontend(api.Frontend):
    def on_start(self, change: LocalChange) -> Sequence[str]:
        job = change.job
        left_out = not job.submission.files or has_edits(job.trusted.base.repository)
        return [
            *change.notes,
            *([_ONLY_COMMITS] if change.work == "committed" and left_out else []),
        ]


def _record_of(store: Store, branch: str) -> str:
    return former_topic(store, branch) or topic_id("branch", branch)


def register(server: MCPServer, hub: Hub) -> None:
    def seat_panel(topicName: TopicName) -> Json:
        """Seat the repository's configured reviewers at a topic, beside any other agents. They
        vote on every submission, cost model calls, and cannot be unregistered."""
        hub.tables.get(topicName)
        trusted = trusted_base_of(hub)
        config = trusted.config
        reviewers = config.seats or [seat for phase in config.phases for seat in phase.seats or ()]
        seats = tuple(dict.fromkeys(seat.name for seat in reviewers))
        if not seats:
            raise UsageError(f"There is no reviewer to seat. {HOW_TO_SEAT}")
        with hub.tables.lock:
            status = hub.tables.submit(topicName, SeatPanel(seats, trusted.base.commit)).status
        return {"status": "seated", "topic": topicName, "seats": seats, "topicStatus": status}

    async def review_branch(
        context: Context, work: WorkName = "committed", plan: Plan = ""
    ) -> Json:
        """Have the repository's panel review the current branch, and get its verdict and findings.
        It can take minutes. If the call times out, call again: the review goes on, and nothing is
        paid for twice."""
        kind = one_of("work", work, get_args(Work))
        frontend = _AgentFrontend(
            hub.environ,
            hub.runs.progress(),
            hub.masker,
            may_drop_plan=False,
            repository=hub.checkout(),
        )

        def run() -> ReviewReport:
            return api.review(
                hub.folder, config=hub.config, work=kind, plan=plan or None, _frontend=frontend
            )

        return (await when_done(hub, context, run)).as_json()

    def get_findings(branch: Branch = "", pullRequest: PullRequest = 0) -> Json:
        """Read the verdict and findings of the last review of a branch or a pull request. It calls
        no model. For a pull request, run `git fetch` first."""
        if branch and pullRequest:
            raise UsageError("Give branch or pullRequest, not both.")
        store = Store(hub.checkout())
        topic = _record_of(store, branch) if branch else None
        return api.findings(hub.folder, f"pr-{pullRequest}" if pullRequest else topic).as_json()

    def answer_finding(
        findingId: FindingId, answer: Answer, branch: Branch = "", agentName: Author = "agent"
    ) -> Json:
        """Reply to a finding on a local branch. The reviewers read it at their next vote, which
        follows the next change. It does not dismiss the finding: only a person can."""
        check_name("agent name", agentName)
        check_size("answer", answer, LONGEST_REMARK)
        if not answer.strip():
            raise Refused("The answer is blank. Say why the finding does not hold.")
        store = Store(hub.checkout(), masker=hub.masker)
        journal = find_topic(_record_of(store, branch) if branch else latest_topic(store), [store])
        learn_local_review(journal, hub.environ)
        journal.submit(AnswerFinding(findingId, f"{agentName} (a coding agent)", answer))
        review = journal.state[Review]
        finding = review.finding(findingId)
        return {
            "status": "answered",
            "topic": journal.topic,
            "findingId": finding.id,
            "findingStatus": finding.status(review.current),
        }

    add_tools(server, seat_panel, review_branch, answer_finding)
    add_tools(server, get_findings, read_only=True)
