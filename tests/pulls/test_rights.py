"""A token that could not publish a result pays for none."""

from tests.pulls.conftest import except_on_gitlab
from tests.support.hosts.scenes import BUG, configure


@except_on_gitlab
def test_a_token_that_may_not_comment_is_named_before_any_model_call(host, panel):
    configure(host, panel, planner=panel.seat("planner"))
    host.forbid_comments()
    pr = host.open_pr(BUG)
    asked = host.open_issue().comment("/roundtable ask Why?\n/roundtable plan Expire tokens")
    for run in (pr.run, asked):
        assert (run.exit_code, "The token lacks" in run.output) == (2, True), run
    assert (pr.status().state, panel.calls()) == ("error", [])
