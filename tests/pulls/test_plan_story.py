"""From an idea to a merged change, with events delivered once, twice, or not at all."""

import pytest

from tests.support.hosts.scenes import answers, configure, logged, summary

NAME = "retry-failed-uploads"
PATH = f".roundtable/plans/{NAME}.md"
FINAL = "# Retry uploads\n\n## Acceptance criteria\n\n- It retries.\n- It backs off.\n"
NO_TIMED_START = pytest.mark.not_on_gitea("its schedule starts no review that nobody asked for")


@pytest.mark.parametrize(
    "deliveries",
    [
        1,
        pytest.param(2, marks=pytest.mark.stress),
        pytest.param(0, marks=[pytest.mark.stress, NO_TIMED_START]),
    ],
    ids=["once", "twice", "each dropped"],
)
def test_the_whole_story(host, panel, deliveries):
    configure(host, panel, planner=panel.seat("planner"), require_plan=["src/**"])
    drafts = [{"text": FINAL + "\nRetry for ever.\n"}, {"text": FINAL}]
    panel.set("planner", replies={"speak": drafts})
    panel.flags("Retry for ever")
    panel.set(criteria={"It retries.": "retry()", "It backs off.": "sleep("})
    host.deliveries = lambda event: 1 if event.name == "schedule" else deliveries

    def paid_for():
        """Each step ends alike, so a drop at one step is tried on the same state as any other."""
        if not deliveries:
            host.schedule()
        return sorted(call["task"] for call in panel.new_calls())

    issue = host.open_issue("Retry failed uploads", "They fail on a bad line.")
    issue.comment("/roundtable plan")
    assert paid_for() == ["review"] * 6 + ["speak"] * 2 + ["vote"] * 3
    (plan,) = host.pulls()
    assert host.remote.read(plan.head, PATH) == FINAL
    assert [file.path for file in plan.files()] == [PATH]
    assert (plan.status().state, "Plan approved" in summary(plan)) == ("success", True)
    assert plan.labels() == ["roundtable:approved", "roundtable:planning"]
    assert [f"`{NAME}` in {host.pull_sign}2" in answer for answer in answers(issue)] == [True]

    code = host.open_pr({"src/upload.py": "retry()\n"}, body=f"Plan: {NAME}")
    assert (paid_for(), code.status().state) == ([], "pending")
    assert "roundtable:waiting" in code.labels()

    plan.merge("squash")
    assert (paid_for(), code.status().state) == (["review"] * 3, "failure")
    assert "| It retries. | ✅ met |" in summary(code)
    assert "| It backs off. | ❌ missed (F1) |" in summary(code)

    code.push({"src/upload.py": "retry()\nsleep(2)\n"})
    assert (paid_for(), code.status().state) == (["review"] * 3 + ["vote"] * 3, "success")

    code.merge()
    assert paid_for() == []
    for pull in (plan, code):
        merge = {"by": "maintainer", "commit": pull.merge_commit, "bypass": None}
        assert logged(host, f"pr-{pull.number}", "ChangeMerged") == [merge]
        assert (pull.labels(), len(pull.bot_comments())) == (["roundtable:completed"], 1)
    assert {run.exit_code for run in host.runs} == {0}
