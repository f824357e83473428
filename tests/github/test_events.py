"""GitHub's events: comments, the relay, merges and the merge queue."""

from datetime import timedelta

import pytest

from roundtable_bot.pulls.host import Item
from tests.support.hosts.scenes import BUG, FIXED, PLAN, configure, logged, open_unseen


def test_an_edit_within_the_second_of_a_comment_is_no_command(github, panel):
    pr = open_unseen(github, FIXED)
    with github.held() as events:
        pr.edit_comment(pr.add_comment("Nice.", "maintainer"), "/roundtable review")
    pr.comments[0].edited_at = None
    events[0].deliver()
    assert panel.calls() == []


def test_a_forks_run_without_the_relay_says_why_nothing_ran(github, panel):
    github.relay = False
    pr = github.open_pr(FIXED, fork=True)
    assert (pr.run.exit_code, pr.status(), panel.calls()) == (2, None, [])
    assert "A maintainer can comment `/roundtable review`" in pr.run.output
    assert "permissions" not in pr.run.output


@pytest.mark.parametrize("stale", [pytest.param(False, marks=pytest.mark.stress), True])
def test_a_pull_ref_that_comes_late_is_not_needed(github, panel, stale):
    panel.flags("TTL = 0")
    with github.held() as events:
        pr = github.open_pr(FIXED, fork=True)
        old = pr.head
        pr.push(BUG)
        pr.comment("/roundtable review")
    ref = "refs/pull/1/head"
    github.remote.git("update-ref", *([ref, old] if stale else ["-d", ref]))
    assert (events[-1].deliver().exit_code, pr.status().state) == (0, "failure")


@pytest.mark.parametrize(
    ("method", "fork", "delivered"),
    [("merge", False, "pull_request"), ("squash", True, "workflow_run"), ("rebase", True, "push")],
)
@pytest.mark.stress
def test_any_merge_and_any_one_of_its_events_releases(github, panel, method, fork, delivered):
    plan = open_unseen(github, PLAN, fork=fork)
    code = github.open_pr(FIXED, body="Plan: ttl")
    assert (code.status().state, panel.calls()) == ("pending", [])

    github.deliveries = lambda event: event.name == delivered
    plan.merge(method, by="admin")
    assert code.status().state == "success"
    (merge,) = logged(github, "pr-1", "ChangeMerged")
    assert (merge["by"], merge["bypass"]) == ("admin", "it was never reviewed")


@pytest.mark.parametrize(
    ("files", "state"), [(FIXED, "success"), pytest.param(BUG, "failure", marks=pytest.mark.stress)]
)
def test_the_merge_queue_gets_the_verdict_of_its_pull_request(github, panel, files, state):
    panel.flags("TTL = 0")
    pr = github.open_pr(files)
    panel.new_calls()
    pr.enqueue()
    assert (github.status(pr.queued_head).state, panel.new_calls()) == (state, [])


def test_a_queue_entry_that_is_unreviewed_or_unknown_fails(github, panel):
    pr = open_unseen(github, FIXED)
    event = pr.enqueue().event
    assert github.status(pr.queued_head).state == "failure"
    event.payload["merge_group"]["head_ref"] = "refs/heads/some-new-form"
    assert (event.deliver().exit_code, github.status(pr.queued_head).state) == (3, "error")


def test_a_queue_run_that_comes_after_the_merge_leaves_the_commit_green(github):
    pr = github.open_pr(FIXED)
    event = pr.enqueue().event
    with github.held():
        pr.merge()
    assert (event.deliver().exit_code, github.status(pr.queued_head).state) == (0, "success")


def test_a_manual_run_needs_a_number(github):
    assert github.dispatch({"pull-request": "seven"}).exit_code == 2


def test_a_stacked_pull_request_queues_on_its_trunk_also_by_relay(github):
    github.relays_everything = True
    github.commit({"lower.py": "x = 1\n"}, branch="lower")
    pr = github.open_pr(FIXED, base="lower")
    pr.trunk = "main"
    event = pr.enqueue().event
    assert github.status(pr.queued_head).state == "success"
    # Outside a stack, a review against `lower` says nothing about a merge into main.
    pr.trunk = None
    event.deliver()
    assert github.status(pr.queued_head).state == "failure"


def test_a_comment_whose_time_moved_is_edited_only_if_github_says_so(github):
    pr = open_unseen(github, FIXED)
    touched, edited = (pr.add_comment("/roundtable review", "maintainer") for _ in range(2))
    touched.touched_at = touched.created_at + timedelta(seconds=1)
    edited.edit("/roundtable dismiss F1 no")

    def edits():
        return [comment.edited for comment in github.adapter().comments(Item(1))]

    assert edits() == [False, True]
    github.faults.fail("POST /graphql", 403, "Forbidden")
    assert edits() == [True, True]


@pytest.mark.stress
def test_a_workflow_can_have_its_own_pull_request_reviewed_by_number(github):
    pr = open_unseen(github, FIXED, by=github.bot_login)
    github.dispatch({"pull-request": pr.number}, by=github.bot_login)
    assert pr.status().state == "success"


@pytest.mark.parametrize("relayed", [pytest.param(False, marks=pytest.mark.stress), True])
def test_a_reply_and_a_review_arrive_directly_or_by_relay(github, panel, relayed):
    github.relays_everything, github.teams["@acme/leads"] = relayed, ["Maintainer"]
    configure(github, panel, rules=[{"paths": "*.py", "approvers": "@acme/leads"}])
    panel.flags("TTL = 0")
    pr = github.open_pr(BUG)
    panel.set(votes="refute")
    with github.held() as events:
        pr.reply(pr.threads[0], "Zero means no expiry.")
        pr.review("maintainer")
    if relayed:
        events[0].payload["workflow_run"]["head_repository"]["full_name"] = "another/shop"
    events[0].deliver()
    assert (pr.status().state, pr.threads[0].resolved) == ("success", True)

    pr.dismiss_review(next(review for review in pr.reviews if review.state == "APPROVED"))
    assert pr.status().state == "pending"


@pytest.mark.stress
@pytest.mark.parametrize("files", [FIXED, BUG], ids=["waiting", "rejected"])
def test_a_first_review_with_people_stays_within_its_requests_and_pushes(github, panel, files):
    configure(github, panel, rules=[{"paths": "*", "approvers": "@acme/leads"}], stand_ins="admin")
    panel.flags("TTL = 0")
    run = github.open_pr(files).run
    # Colouring a new label happens once in a repository's life.
    assert sum("/labels/" not in request.path for request in run.requests) <= 20
    assert int(github.remote.git("rev-list", "--count", "roundtable/log")) <= 3
