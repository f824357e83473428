"""Copy people's approvals of a pull request from the host to the log."""

from dataclasses import replace

from roundtable_bot.config.model import Config
from roundtable_bot.core.review.approvals import Approval, standing_approvals
from roundtable_bot.core.review.approving import ApprovalsSeen, RecordApprovals, current_failures
from roundtable_bot.core.review.gate import RecordVerdict
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import ApproverRule
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import Pull
from roundtable_bot.pulls.permissions import listed_as
from roundtable_bot.reviews.job import ReviewJob


def with_people(job: ReviewJob) -> ReviewJob:
    """Only a host can tell who approved, so only there are people part of the submission."""
    approvers = tuple(
        ApproverRule(rule.paths, rule.approvers) for rule, _ in job.rules if rule.approvers
    )
    stand_ins = job.trusted.config.stand_ins
    return replace(
        job, submission=replace(job.submission, approvers=approvers, stand_ins=stand_ins)
    )


def record_approvals(discussion: Discussion, pull: Pull) -> bool:
    """For a pull request that was just submitted. True if the log has changed."""
    host, state = discussion.host, discussion.state
    submission = state[Review].current
    lists = [rule.people for rule in submission.approvers]
    if not (lists or submission.stand_ins):
        return False
    if current_failures(state):
        # Not otherwise, so that a team which cannot be read stops only what depends on it.
        lists.append(submission.stand_ins)
    reviews, approvals = host.reviews(pull.number), []
    standing = standing_approvals(reviews, pull.head, pull.author.login) if lists else []
    discussion.approvers_without_access = [r.by for r in standing if not host.may_write(r.by)]
    for review in standing:
        if review.by in discussion.approvers_without_access:
            discussion.console.say(
                f"{review.by} has no write access, so their approval is no vote."
            )
            continue
        names = {name for people in lists if (name := listed_as(host, review.by, people))}
        if names:
            approvals.append(Approval(review.id, review.by, tuple(sorted(names))))
    command = _command(pull, [review.id for review in reviews], approvals)
    return bool(command.decide(state, 0) and discussion.record(command, RecordVerdict()))


def names_people(config: Config) -> bool:
    return bool(config.stand_ins) or any(rule.approvers for rule in config.rules)


def note_base(discussion: Discussion, pull: Pull) -> None:
    """For one that is not reviewed on it, so that its approvals do not pass to another base."""
    reviews = discussion.host.reviews(pull.number)
    discussion.deferred.append(_command(pull, [review.id for review in reviews], []))


def _command(pull: Pull, ids: list[int], approvals: list[Approval]) -> RecordApprovals:
    newest = max(ids, default=0)
    return RecordApprovals(
        ApprovalsSeen(pull.head, pull.base, pull.author.login, newest, tuple(approvals))
    )
