"""A wrong setup is named with its remedy, and never passes."""

import pytest

from tests.support.hosts.scenes import BUG, CONFIG, FIXED, answers, open_unseen, summary
from tests.support.identity_server import IdentityServer


def test_with_no_key_the_status_is_an_error_until_there_is_a_panel(github, panel):
    github.commit({CONFIG: None})
    pr = github.open_pr(FIXED)
    assert (pr.run.exit_code, pr.status().state) == (2, "error")
    assert pr.run.outputs["verdict"] == "incomplete"
    assert "Could not review" in summary(pr) and "ANTHROPIC\\_API\\_KEY" in summary(pr)

    github.commit({CONFIG: panel.config()})
    pr.comment("/roundtable review")
    assert (pr.status().state, "Approved" in summary(pr)) == ("success", True)


def test_federation_alone_seats_the_default_panel(github):
    github.commit({CONFIG: None})
    with IdentityServer(
        lambda call: {key: "" if key == "summary" else [] for key in call.reply_keys}
    ) as server:
        github.env |= server.environ
        pr = github.open_pr(FIXED)
    assert (pr.status().state, len(server.exchanges)) == ("success", 1)


def test_a_broken_config_takes_an_old_green_away(github, panel):
    pr = github.open_pr(FIXED)
    github.commit({CONFIG: "qourum: 3\n"})
    pr.comment("/roundtable review\n/roundtable help")
    assert (pr.status().state, len(answers(pr))) == ("error", 1)
    assert "Did you mean `quorum`?" in summary(pr)


@pytest.mark.parametrize("permission", ["statuses", "contents", "pull-requests"])
def test_a_missing_permission_is_named_and_not_retried(github, panel, permission):
    github.permissions[permission] = "read"
    pr = github.open_pr(FIXED)
    outcomes = {"statuses": (2, None), "contents": (2, "error"), "pull-requests": (0, "success")}
    assert (pr.run.exit_code, pr.status() and pr.status().state) == outcomes[permission]
    assert f"`{permission}: write`" in pr.run.output
    assert len([request for request in pr.run.requests if request.status == 403]) <= 4
    assert permission == "pull-requests" or panel.calls() == []


@pytest.mark.parametrize("kind", ["ruleset", "classic"])
def test_a_protected_log_branch_is_named_and_another_can_be_chosen(github, panel, kind):
    github.protected["roundtable/*"] = kind
    pr = open_unseen(github, FIXED)
    run = pr.comment("/roundtable review")
    assert (run.exit_code, pr.status().state, panel.calls()) == (2, "error", [])
    assert "exclude that branch" in summary(pr)

    run.event.deliver({"ROUNDTABLE_LOG_BRANCH": "reviews/log"})
    assert (pr.status().state, "reviews/log" in summary(pr)) == ("success", True)


def test_a_branch_in_the_way_of_the_log_is_named(github, panel):
    github.commit({"x": "x"}, branch="roundtable")
    assert "Rename the branch that is in the way" in github.open_pr(FIXED).run.output


def test_inputs_beat_the_config_and_wrong_ones_are_named(github, panel):
    panel.flags("TTL = 0", severity="medium")
    github.commit({"ci/panel.yml": panel.config(), CONFIG: None})
    github.env |= {"ROUNDTABLE_CONFIG": "./ci/panel.yml", "ROUNDTABLE_MODEL": ""}
    github.env |= {"ROUNDTABLE_BLOCK_ON": "Medium", "ROUNDTABLE_BUDGET_USD": "2"}
    pr = github.open_pr(BUG)
    assert pr.status().state == "failure"
    assert "::warning title=Roundtable::The budget of $2.00 covers r1" in pr.run.output
    for name, value, said in [
        ("ROUNDTABLE_QUORUM", "4", "cannot be met"),
        ("ROUNDTABLE_BUDGET_USD", "$2", "must be a number"),
        ("ROUNDTABLE_CONFIG", "nowhere.yml", "is not on main"),
        ("ROUNDTABLE_LOG_BRANCH", "a:b", "must be a branch name"),
        ("GITHUB_TOKEN", "", "GITHUB_TOKEN must be set"),
        ("GITHUB_TOKEN", "expired", "does not accept the token"),
    ]:
        run = pr.run.event.deliver({name: value})
        assert (run.exit_code, said in run.output) == (2, True), run
    assert github.dispatch({"pull-request": "seven"}).exit_code == 2


def test_a_token_that_posts_under_another_name_doubles_nothing(github, panel):
    github.bot_login = "our-app[bot]"
    panel.flags("TTL = 0")
    pr = github.open_pr(BUG)
    pr.push({"more.py": "x\n"})
    assert "`bot-login`" in pr.run.output
    assert (len(pr.bot_comments()), len(pr.threads)) == (1, 1)


def test_an_edited_log_stops_the_gate(github, panel):
    pr = github.open_pr(FIXED)
    (path,) = github.remote.git("ls-tree", "-r", "--name-only", "roundtable/log").split()
    edited = github.remote.read("roundtable/log", path).replace("r1", "r9")
    github.commit({path: edited}, branch="roundtable/log")
    assert pr.comment("/roundtable review").exit_code == 3
    assert (pr.status().state, "cannot be trusted" in summary(pr)) == ("error", True)
