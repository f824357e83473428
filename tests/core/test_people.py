"""What people do to a review: dismiss, reply, allow, ask for a draft and merge."""

import pytest

from roundtable_bot.core.drafts import Drafted, DraftRequested, Drafts, RequestDraft
from roundtable_bot.core.pulls import AllowReview, ReviewAllowed, Scope
from roundtable_bot.core.review.approvals import Approvals
from roundtable_bot.core.review.findings import Remark
from roundtable_bot.core.review.people import (
    LONGEST_REMARK,
    AnswerFinding,
    Dismiss,
    RecordMerge,
    Reopen,
)
from roundtable_bot.core.review.state import Merge
from roundtable_bot.core.review.submitting import RereadRequested
from roundtable_bot.core.state import Turn
from roundtable_bot.errors import Refused
from tests.support.rules import Bench, Topic

X = {"x": 1, "y": 1}


def approved():
    return Bench().push(X).read()


def rejected():
    return Bench().push(X).read("abc", "overflow")


@pytest.mark.parametrize("reason", ["Intended.", "x" * LONGEST_REMARK], ids=len)
def test_the_first_dismissal_stands_with_its_author_and_reason(reason):
    bench = rejected()
    bench.do(Dismiss(" f1 ", "maintainer", f" {reason}\n"))
    assert bench.do(Dismiss("F1", "another", "Me too.")) == []
    assert bench.first.dismissal == Remark("maintainer", reason)


@pytest.mark.parametrize(
    ("story", "finding", "says"),
    [
        (approved, "F1", r"no finding F1\. It has none\.$"),
        (rejected, "F2", r"no finding F2\. Its findings are F1 to F1\.$"),
        (lambda: rejected().push({}), "F1", "already fixed"),
    ],
)
def test_only_a_finding_that_is_there_can_be_dismissed(story, finding, says):
    with pytest.raises(Refused, match=says):
        story().do(Dismiss(finding, "maintainer", "Intended."))


def test_a_reopened_finding_gets_a_vote_only_if_the_change_has_moved_on():
    bench = rejected()
    bench.do(Dismiss("F1", "maintainer", "Intended."), Reopen("f1", "lead"))
    assert (bench.statuses, bench.due()) == (["confirmed"], [])

    bench.do(Dismiss("F1", "maintainer", "Intended."))
    bench.push({**X, "y": 2}).read().do(Reopen("F1", "lead"))
    assert (bench.verdict, len(bench.due("vote"))) == ("changes_requested", 3)
    # The first diff was left while the finding was dismissed.
    assert bench.push(X).statuses == ["confirmed"]


def test_a_reply_calls_no_vote():
    bench = rejected()
    bench.do(AnswerFinding("f1", "author", "It is bounded."))
    assert (bench.first.replies, bench.due()) == ([Remark("author", "It is bounded.")], [])


@pytest.mark.parametrize(
    ("story", "as_reviewed", "bypass"),
    [
        (approved, True, None),
        (approved, False, "what was merged is not what the panel approved"),
        (rejected, True, "the gate was changes_requested"),
        (lambda: Bench().push(X), True, "the gate was incomplete"),
        (Bench, True, "it was never reviewed"),
    ],
)
def test_a_merge_over_anything_but_an_approval_is_a_bypass(story, as_reviewed, bypass):
    bench, merge = story(), RecordMerge("maintainer", "commit", as_reviewed)
    bench.do(merge)
    assert bench.do(merge) == []
    assert bench.review.merge == Merge("maintainer", "commit", bypass)


def test_a_merge_completes_a_topic_until_there_is_a_new_change():
    bench = approved()
    bench.do(RecordMerge("maintainer", "commit", True))
    assert bench.push({}).review.merge
    assert not bench.push({"x": 2}).review.merge


def test_a_topic_that_was_merged_unreviewed_owes_nothing():
    bench = Bench()
    bench.do(RecordMerge("maintainer", "commit", True))
    assert bench.due() == []


@pytest.mark.parametrize(
    ("scope", "by", "recorded", "reread_by"),
    [
        (Scope("head", "main", None), None, False, None),
        (Scope("head", "main", None), "maintainer", True, None),
        (Scope("pushed", "main", None), None, True, None),
        (Scope("head", "release", None), None, True, "a new base"),
        (Scope("head", "release", None), "maintainer", True, "maintainer"),
    ],
)
def test_an_approval_is_not_carried_to_another_base_branch(scope, by, recorded, reread_by):
    bench = approved()
    bench.do(AllowReview(Scope("head", "main", None)))
    reread = [RereadRequested(reread_by, new_base=True)] if reread_by else []
    expected = [ReviewAllowed(scope, by)] * recorded + reread
    assert bench.do(AllowReview(scope, by)) == expected
    assert bench.verdict == ("incomplete" if reread_by else "approved")
    assert bench.state[Approvals].base == scope.base


def test_only_the_latest_draft_is_owed_and_none_is_paid_for_twice():
    topic = Topic()
    first = RequestDraft(DraftRequested("one", "plan", "planner", 1, goal="Add a login."))
    second = RequestDraft(DraftRequested("two", "plan", "planner", 2, findings=("F1",)))
    assert [len(topic.do(first)), len(topic.do(first))] == [1, 0]
    topic.finish(*topic.due(), Drafted("one", "A plan."))
    assert topic.due() == []
    topic.do(second, first)
    assert topic.due() == [Turn("two", "plan", "planner", 2, about=("F1",))]
    drafts = topic.state[Drafts]
    assert (drafts.goal, drafts.written["one"].text) == ("Add a login.", "A plan.")
