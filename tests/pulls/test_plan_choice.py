from tests.support.hosts.scenes import FIXED, logged, summary

PLAN = "# TTL\n\n## Acceptance criteria\n\n- It is logged.\n"
PLANS = {".roundtable/plans/ttl.md": PLAN, ".roundtable/plans/easy.md": "# Easy\n"}


def test_only_a_maintainer_drops_a_merged_plan(host, panel):
    host.commit(PLANS)
    panel.set(criteria={"It is logged.": "log("})
    pr = host.open_pr(FIXED, body="- One\nPlan: ttl", fork=True)
    for body in ("Plan: ttl", "", "Plan: easy"):
        pr.edit(body=body)
        pr.comment("/roundtable review")
        assert pr.status().state == "failure"
        assert ("drop-plan" in summary(pr).replace("\\", "")) == (body != "Plan: ttl")
    pr.edit(body="Plan: ttl")
    pr.comment("/roundtable drop-plan", by="admin")
    assert "plan ttl was dropped by admin" in summary(pr)
    assert "Criterion of the plan" not in summary(pr)
    assert [each["by"] for each in logged(host, "pr-1", "PlanChosen")] == [None, "admin"]


def test_a_stray_line_is_removed_and_a_commit_names_the_plan(host):
    host.commit(PLANS)
    pr = host.open_pr(FIXED, body="Plan: TBD")
    assert pr.status().state == "error" and "remove the line" in summary(pr)
    pr.push({"b.py": "b = 1\n"}, message="More\n\nPlan: ttl")
    pr.edit(body="")
    assert "Criterion of the plan ttl" in summary(pr)
    pr.edit(body="Plan: none")
    assert pr.status().state == "success" and "the plan ttl was dropped" in summary(pr)
