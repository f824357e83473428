import time

import pytest

from tests.pulls.conftest import needs_process
from tests.support.hosts.faults import Operation, push_to
from tests.support.hosts.scenes import FIXED, PLAN, answers, configure, logged, open_unseen, summary

(PATH,) = PLAN


@pytest.fixture
def planner(host, panel):
    configure(host, panel, planner=panel.seat("planner"))
    return lambda *texts: panel.set("planner", replies={"speak": [{"text": t} for t in texts]})


def test_with_every_event_of_the_merge_lost_the_next_push_records_it(host, panel):
    panel.flags("Tokens expire")
    plan = host.open_pr(PLAN)
    with host.held():
        plan.merge()
    host.open_pr(FIXED, body="Plan: ttl")
    assert logged(host, "pr-1", "ChangeMerged")[0]["bypass"] == "the gate was changes_requested"
    assert "Merged without approval" in summary(plan)


def test_a_merge_that_blends_the_plan_with_another_edit_is_a_bypass(host, panel):
    text = "# TTL\n" + "\nfiller\n" * 9
    host.commit({PATH: text})
    plan = host.open_pr({PATH: text + "Approved ending.\n"})
    host.commit({PATH: "Unseen opening.\n" + text})
    plan.merge()
    assert "not what the panel approved" in logged(host, "pr-1", "ChangeMerged")[0]["bypass"]


def test_a_closed_unknown_or_self_made_plan_releases_nothing(host, panel):
    plan = open_unseen(host, PLAN)
    code = host.open_pr(FIXED, body="Plan: tll")
    assert code.status().state == "error" and "Proposed: ttl" in summary(code)
    code.edit(body="Plan: ttl")
    plan.close()
    assert code.status().state == "pending"
    code.push(PLAN)
    assert (code.status().state, panel.calls()) == ("pending", [])
    code.edit(body="Plan: ../../x")
    assert code.status().state == "error" and "cannot name a plan" in summary(code)


def test_a_revised_plan_sends_approved_code_back_to_the_panel(host, panel):
    host.commit(PLAN)
    code = host.open_pr(FIXED, body="Plan: ttl")
    with host.held():
        code.edit(body="The line is gone.")
    panel.set(criteria={"It is logged.": "log("})
    host.push({PATH: PLAN[PATH] + "- It is logged.\n"})
    assert [status.state for status in host.status_history(code.head)][1::2] == [
        "success",
        "failure",
    ]


def test_custom_phases_advance_in_order_with_their_labels(host, panel):
    testing = {"name": "testing", "seats": [panel.seat("tester")]}
    configure(host, panel, phases=["planning", "implementation", testing])
    panel.flags("TTL", by=["tester"])
    pr = host.open_pr(FIXED)
    assert pr.labels() == ["roundtable:changes-requested", "roundtable:testing"]
    assert "✅ implementation → **testing**" in summary(pr)
    pr.merge()
    assert pr.labels() == ["roundtable:completed"]


def test_revise_builds_on_a_persons_commits_and_a_failed_planner_keeps_the_plan(
    host, panel, planner
):
    planner("# Revised\n")
    plan = host.open_pr(PLAN, branch="my-plan")
    theirs = plan.head
    plan.comment("/roundtable revise Keep it\nshorter.").event.deliver()
    (spoken,) = panel.calls("speak")
    assert "shorter." in spoken["prompt"] and "Tokens expire." in spoken["prompt"]
    assert (plan.commits()[0], host.remote.read(plan.head, PATH)) == (theirs, "# Revised\n")
    assert (plan.status().state, len(answers(plan))) == ("success", 1)

    panel.set("planner", fails=True)
    run = plan.comment("/roundtable revise Once more.")
    assert (run.exit_code, run.verdict) == (3, "incomplete")
    assert "last good draft" in answers(plan)[1] and len(plan.commits()) == 2


def test_a_push_while_the_planner_writes_is_never_overwritten(host, panel, planner):
    planner("# Revised\n")
    plan = host.open_pr(PLAN)
    with host.held() as events:
        plan.comment("/roundtable revise Shorter.")
        host.faults.hook(push_to(plan.branch), lambda: plan.push({PATH: "# Mine\n"}))
        events[0].deliver()
    assert host.remote.read(plan.head, PATH) == "# Mine\n"
    assert "Someone pushed" in answers(plan)[0] and plan.status().state == "success"


def test_two_conversations_with_one_goal_get_a_plan_each(host, planner):
    planner("# A plan\n")
    host.open_issue().comment("/roundtable plan Expire tokens")
    code = open_unseen(host, FIXED)
    code.comment("/roundtable plan Expire tokens\n/roundtable revise This is code.")
    branches = [pull.branch for pull in host.pulls() if pull != code]
    assert branches == ["roundtable/plan/expire-tokens", "roundtable/plan/expire-tokens-3"]
    assert "has one plan and nothing else" in answers(code)[1]


@needs_process
def test_a_plan_that_is_killed_midway_is_finished_by_the_next_run(host, panel, planner):
    planner("# A plan\n")
    host.faults.hook(Operation.CREATE_PULL, lambda: host.runs[0].process.kill(), after=True)
    host.faults.fail(Operation.PUSH, nth=3, after=True)
    issue = host.open_issue()
    issue.comment("/roundtable plan").event.deliver()
    (plan,) = host.pulls()
    assert (plan.status().state, len(plan.commits())) == ("success", 1)
    assert (len(panel.calls()), len(answers(issue))) == (4, 1)


def test_two_runs_of_one_plan_command_make_one_plan(host, panel, planner):
    planner("# A plan\n")
    issue = host.open_issue()
    with host.held() as events:
        issue.comment("/roundtable plan")

    def overtake():
        time.sleep(1)  # So that the other run's commit has another date, and another id.
        events[0].deliver()

    host.faults.hook(push_to("roundtable/plan/"), overtake)
    assert events[0].deliver().exit_code == 0
    (plan,) = host.pulls()
    assert (plan.status().state, len(plan.commits())) == ("success", 1)
    assert (len(panel.calls()), len(answers(issue))) == (4, 1)
