import time

import pytest

from tests.support.github.faults import PUSH
from tests.support.hosts.scenes import FIXED, answers, configure, logged, open_unseen, summary

PATH = ".roundtable/plans/ttl.md"
PLAN = {PATH: "# TTL\n\n## Acceptance criteria\n\n- Tokens expire.\n"}


@pytest.fixture
def planner(github, panel):
    configure(github, panel, planner=panel.seat("planner"))
    return lambda *texts: panel.set("planner", replies={"speak": [{"text": t} for t in texts]})


@pytest.mark.parametrize(
    ("method", "fork", "delivered"),
    [("merge", False, "pull_request"), ("squash", True, "workflow_run"), ("rebase", True, "push")],
)
def test_any_merge_and_any_one_of_its_events_releases(github, panel, method, fork, delivered):
    plan = open_unseen(github, PLAN, fork=fork)
    code = github.open_pr(FIXED, body="Plan: ttl")
    assert (code.status().state, panel.calls()) == ("pending", [])

    github.deliveries = lambda event: event.name == delivered
    plan.merge(method, by="admin")
    assert code.status().state == "success"
    (merge,) = logged(github, "pr-1", "ChangeMerged")
    assert (merge["by"], merge["bypass"]) == ("admin", "it was never reviewed")


def test_with_every_event_of_the_merge_lost_the_next_push_records_it(github, panel):
    panel.flags("Tokens expire")
    plan = github.open_pr(PLAN)
    with github.held():
        plan.merge()
    github.open_pr(FIXED, body="Plan: ttl")
    assert logged(github, "pr-1", "ChangeMerged")[0]["bypass"] == "the gate was changes_requested"
    assert "Merged past the gate" in summary(plan)


def test_a_merge_that_blends_the_plan_with_another_edit_is_a_bypass(github, panel):
    text = "# TTL\n" + "\nfiller\n" * 9
    github.commit({PATH: text})
    plan = github.open_pr({PATH: text + "Approved ending.\n"})
    github.commit({PATH: "Unseen opening.\n" + text})
    plan.merge()
    assert "not what the panel approved" in logged(github, "pr-1", "ChangeMerged")[0]["bypass"]


def test_a_closed_unknown_or_self_made_plan_releases_nothing(github, panel):
    plan = open_unseen(github, PLAN)
    code = github.open_pr(FIXED, body="Plan: tll")
    assert code.status().state == "error" and "Proposed: ttl" in summary(code)
    code.edit(body="Plan: ttl")
    plan.close()
    assert code.status().state == "pending"
    code.push(PLAN)
    assert (code.status().state, panel.calls()) == ("pending", [])
    code.edit(body="Plan: ../../x")
    assert code.status().state == "error" and "cannot name a plan" in summary(code)


def test_a_revised_plan_sends_approved_code_back_to_the_panel(github, panel):
    github.commit(PLAN)
    code = github.open_pr(FIXED, body="Plan: ttl")
    with github.held():
        code.edit(body="The line is gone.")
    panel.set(criteria={"It is logged.": "log("})
    github.push({PATH: PLAN[PATH] + "- It is logged.\n"})
    assert [status.state for status in github.status_history(code.head)][1::2] == [
        "success",
        "failure",
    ]


def test_custom_phases_advance_in_order_with_their_labels(github, panel):
    testing = {"name": "testing", "seats": [panel.seat("tester")]}
    configure(github, panel, phases=["planning", "implementation", testing])
    panel.flags("TTL", by=["tester"])
    pr = github.open_pr(FIXED)
    assert pr.labels() == ["roundtable:changes-requested", "roundtable:testing"]
    assert "✅ implementation → **testing**" in summary(pr)
    pr.merge()
    assert pr.labels() == ["roundtable:completed"]


def test_revise_builds_on_a_persons_commits_and_a_failed_planner_keeps_the_plan(
    github, panel, planner
):
    planner("# Revised\n")
    plan = github.open_pr(PLAN, branch="my-plan")
    theirs = plan.head
    plan.comment("/roundtable revise Keep it\nshorter.").event.deliver()
    (spoken,) = panel.calls("speak")
    assert "shorter." in spoken["prompt"] and "Tokens expire." in spoken["prompt"]
    assert (plan.commits()[0], github.remote.read(plan.head, PATH)) == (theirs, "# Revised\n")
    assert (plan.status().state, len(answers(plan))) == ("success", 1)

    panel.set("planner", fails=True)
    run = plan.comment("/roundtable revise Once more.")
    assert (run.exit_code, run.outputs["verdict"]) == (3, "incomplete")
    assert "last good draft" in answers(plan)[1] and len(plan.commits()) == 2


def test_a_push_while_the_planner_writes_is_never_overwritten(github, panel, planner):
    planner("# Revised\n")
    plan = github.open_pr(PLAN)

    def pushing(request):
        return "receive-pack" in str(request) and plan.branch.encode() in request.body

    with github.held() as events:
        plan.comment("/roundtable revise Shorter.")
        github.faults.hook(pushing, lambda: plan.push({PATH: "# Mine\n"}))
        events[0].deliver()
    assert github.remote.read(plan.head, PATH) == "# Mine\n"
    assert "Someone pushed" in answers(plan)[0] and plan.status().state == "success"


def test_a_token_that_may_not_open_pull_requests_gives_the_setting_and_a_link(github, planner):
    planner("# A plan\n")
    github.may_open_pulls = False
    issue = github.open_issue()
    assert issue.comment("/roundtable plan Expire tokens").exit_code == 2
    (answer,) = answers(issue)
    assert "create and approve pull requests" in answer
    assert f"({github.html_url}/compare/main...roundtable/plan/expire-tokens?expand=1)" in answer
    assert "roundtable/plan/expire-tokens" in github.remote.branches()


def test_two_conversations_with_one_goal_get_a_plan_each(github, planner):
    planner("# A plan\n")
    github.open_issue().comment("/roundtable plan Expire tokens")
    code = open_unseen(github, FIXED)
    code.comment("/roundtable plan Expire tokens\n/roundtable revise This is code.")
    branches = [pull.branch for pull in github.pulls() if pull is not code]
    assert branches == ["roundtable/plan/expire-tokens", "roundtable/plan/expire-tokens-3"]
    assert "holds one plan and nothing else" in answers(code)[1]


@pytest.mark.stress
def test_a_plan_that_is_killed_midway_is_finished_by_the_next_run(github, panel, planner):
    planner("# A plan\n")
    github.faults.hook("POST .*/pulls$", lambda: github.runs[0].process.kill(), after=True)
    github.faults.fail(PUSH, nth=3, after=True)
    issue = github.open_issue()
    issue.comment("/roundtable plan").event.deliver()
    (plan,) = github.pulls()
    assert (plan.status().state, len(plan.commits())) == ("success", 1)
    assert (len(panel.calls()), len(answers(issue))) == (4, 1)


def test_two_runs_of_one_plan_command_make_one_plan(github, panel, planner):
    planner("# A plan\n")
    issue = github.open_issue()
    with github.held() as events:
        issue.comment("/roundtable plan")

    def overtake():
        time.sleep(1)  # So that the other run's commit has another date, and another id.
        events[0].deliver()

    def pushing(request):
        return "receive-pack" in str(request) and b"roundtable/plan/" in request.body

    github.faults.hook(pushing, overtake)
    assert events[0].deliver().exit_code == 0
    (plan,) = github.pulls()
    assert (plan.status().state, len(plan.commits())) == ("success", 1)
    assert (len(panel.calls()), len(answers(issue))) == (4, 1)
