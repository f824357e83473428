"""Tools that put the repository's own panel to work. No caller chooses its config or base."""

from typing import Annotated, Literal

from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

from roundtable_bot.core.review.people import LONGEST_REMARK, AnswerFinding
from roundtable_bot.core.table.inputs import check_name, check_size, one_of
from roundtable_bot.core.table.members import SeatPanel
from roundtable_bot.errors import Refused, UsageError
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.payloads import Json
from roundtable_bot.hub.tools.base import Omittable, TopicName, add_tools
from roundtable_bot.hub.tools.waiting import when_done

WORKS: tuple[Literal["committed", "staged", "uncommitted"], ...] = (
    "committed",
    "staged",
    "uncommitted",
)

Work = Annotated[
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


def register(server: MCPServer, hub: Hub) -> None:
    # The runner and the seats are slow to import, so each tool imports them when it is called.
    def seat_panel(topicName: TopicName) -> Json:
        """Seat the repository's configured reviewers at a topic, beside any other agents. They
        vote on every submission, cost model calls, and cannot be unregistered."""
        from roundtable_bot.hub.seat_turns import setting_of
        from roundtable_bot.seats.seating import HOW_TO_SEAT

        hub.tables.get(topicName)
        trusted = setting_of(hub)
        seats = tuple(seat.name for seat in trusted.config.seats or ())
        if not seats:
            raise UsageError(f"There is no reviewer to seat. {HOW_TO_SEAT}")
        with hub.tables.lock:
            status = hub.tables.submit(topicName, SeatPanel(seats, trusted.base.commit)).status
        return {"status": "seated", "topic": topicName, "seats": seats, "topicStatus": status}

    async def review_branch(context: Context, work: Work = "committed", plan: Plan = "") -> Json:
        """Have the repository's panel review the current branch, and get its verdict and findings.
        It can take minutes. If the call times out, call again: the review goes on, and nothing is
        paid for twice."""
        kind = one_of("work", work, WORKS)

        def run() -> Json:
            from roundtable_bot.hub.reviews import review_checkout

            return review_checkout(hub, kind, plan or None)

        return await when_done(hub, context, run)

    def get_findings(branch: Branch = "", pullRequest: PullRequest = 0) -> Json:
        """Read the verdict and findings of the last review of a branch or a pull request. It calls
        no model. For a pull request, run `git fetch` first."""
        from roundtable_bot.hub.reviews import reviewed
        from roundtable_bot.reviews.report import report_of

        return report_of(reviewed(hub, branch, pullRequest).state).as_json()

    def answer_finding(
        findingId: FindingId, answer: Answer, branch: Branch = "", agentName: Author = "agent"
    ) -> Json:
        """Reply to a finding on a local branch. The reviewers read it at their next vote, which
        follows the next change. It does not dismiss the finding: only a person can."""
        from roundtable_bot.core.review.state import Review
        from roundtable_bot.hub.reviews import reviewed
        from roundtable_bot.reviews.dismissal import learn_local_review

        check_name("agent name", agentName)
        check_size("answer", answer, LONGEST_REMARK)
        if not answer.strip():
            raise Refused("The answer is blank. Say why the finding does not hold.")
        journal = reviewed(hub, branch, 0)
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
    add_tools(server, get_findings, reading=True)
