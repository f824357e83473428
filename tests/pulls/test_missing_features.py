"""A host may lack any optional part of `Host`. That never changes a verdict or a status."""

from datetime import timedelta

import pytest

from tests.pulls.conftest import IN_MEMORY
from tests.support.hosts.scenes import BUG, FIXED, answers, configure, open_unseen, summary
from tests.support.memory.adapter import FEATURES

pytestmark = pytest.mark.parametrize("host", [IN_MEMORY], indirect=True)

PATCH = "--- a/auth.py\n+++ b/auth.py\n@@ -1 +1 @@\n-TTL = 0\n+TTL = 60\n"


def test_with_no_optional_feature_the_summary_has_the_whole_finding(host, panel):
    host.lacks = set(FEATURES)
    panel.flags("TTL = 0", suggestion="TTL = 3600")
    pr = open_unseen(host, BUG)
    run = pr.comment("/roundtable review")
    assert (run.exit_code, run.warnings, pr.status().state) == (0, [], "failure")
    assert "TTL = 0 is wrong" in summary(pr) and "TTL = 3600" in summary(pr)
    assert "thread" not in summary(pr)
    assert (pr.threads, pr.labels(), pr.comments[0].reactions()) == ([], [], [])

    run = pr.push(FIXED)
    assert (run.exit_code, run.warnings, pr.status().state) == (0, [], "success")
    assert len(pr.bot_comments()) == 1


def test_without_resolving_a_fixed_finding_gets_one_reply_and_stays_open(host, panel):
    host.lacks = {"resolving"}
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    pr.push(FIXED).event.deliver()
    (thread,) = pr.open_threads()
    assert (pr.status().state, len(thread.replies)) == ("success", 1)


@pytest.mark.parametrize(("feature", "threads"), [("threads", 0), ("suggestions", 1)])
def test_without_suggestions_a_forks_fix_is_a_patch(host, panel, feature, threads):
    host.lacks = {feature}
    configure(host, panel, planner=panel.seat("planner"))
    panel.flags("TTL = 0", suggestion="TTL = 3600")
    panel.set("planner", replies={"fix": [{"summary": "A minute.", "patch": PATCH}]})
    pr = open_unseen(host, BUG, fork=True)
    assert pr.comment("/roundtable fix").exit_code == 0
    assert len(pr.threads) == threads and "+TTL = 60" in answers(pr)[0]
    assert "comes as a patch, since it cannot be offered as suggestions here" in answers(pr)[0]
    for thread in pr.threads:
        assert "Suggested in place of `auth.py:1`:\n\n```\nTTL = 3600\n```" in thread.body
        assert "```suggestion" not in thread.body


def test_without_push_times_a_late_command_pays_for_the_head_that_it_finds(host):
    host.lacks = {"push times"}
    with host.held() as events:
        pr = host.open_pr(BUG, fork=True)
        pr.comment("/roundtable review")
        pr.push(FIXED)
    events[2].at += timedelta(seconds=5)
    events[1].deliver()
    assert pr.status().state == "success"


def test_a_hosts_own_limits_are_kept(host, panel):
    host.max_comment_length, host.max_threads = 4_000, 2
    panel.flags("bug", body="word " * 900)
    pr = host.open_pr({f"f{n}.py": "bug\n" for n in range(3)})
    assert (pr.run.warnings, pr.status().state, len(pr.threads)) == ([], "failure", 2)
    assert all(f"f{n}.py" in summary(pr) for n in range(3))


def test_a_plan_that_may_not_get_a_pull_request_gets_the_hosts_link(host, panel):
    host.may_open_pulls = False
    configure(host, panel, planner=panel.seat("planner"))
    panel.set("planner", replies={"speak": [{"text": "# A plan\n"}]})
    issue = host.open_issue()
    assert issue.comment("/roundtable plan Expire tokens").exit_code == 2
    assert f"({host.html_url}/new/roundtable/plan/expire-tokens)" in answers(issue)[0]
