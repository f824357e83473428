"""A wrong setup is named with its remedy, and never passes."""

import pytest

from tests.pulls.conftest import except_on_gitlab
from tests.support.hosts.scenes import BUG, CONFIG, FIXED, answers, summary
from tests.support.identity_server import IdentityServer


def test_with_no_key_the_status_is_an_error_until_there_is_a_panel(host, panel):
    host.commit({CONFIG: None})
    pr = host.open_pr(FIXED)
    assert (pr.run.exit_code, pr.status().state) == (2, "error")
    assert pr.run.verdict == "incomplete"
    assert "Could not review" in summary(pr) and "ANTHROPIC\\_API\\_KEY" in summary(pr)

    host.commit({CONFIG: panel.config()})
    pr.comment("/roundtable review")
    assert (pr.status().state, "Approved" in summary(pr)) == ("success", True)


def test_federation_alone_seats_the_default_panel(host):
    host.commit({CONFIG: None})
    with IdentityServer(
        lambda call: {key: "" if key == "summary" else [] for key in call.reply_keys}
    ) as server:
        host.env |= server.environ
        pr = host.open_pr(FIXED)
    assert (pr.status().state, len(server.exchanges)) == ("success", 1)


def test_a_broken_config_takes_an_old_green_away(host, panel):
    pr = host.open_pr(FIXED)
    host.commit({CONFIG: "qourum: 3\n"})
    pr.comment("/roundtable review\n/roundtable help")
    assert (pr.status().state, len(answers(pr))) == ("error", 1)
    assert "Did you mean `quorum`?" in summary(pr)


def test_a_relay_seat_is_refused(host, panel):
    host.commit({CONFIG: panel.config(moderator={"model": "relay"})})
    pr = host.open_pr(FIXED)
    assert pr.status().state == "error" and "is a relay seat" in summary(pr)


def test_a_branch_in_the_way_of_the_log_is_named(host, panel):
    host.may_skip_transport = False
    host.commit({"x": "x"}, branch="roundtable")
    assert "Rename the branch that is in the way" in host.open_pr(FIXED).run.output


def test_inputs_beat_the_config_and_wrong_ones_are_named(host, panel):
    panel.flags("TTL = 0", severity="medium")
    host.commit({"ci/panel.yml": panel.config(), CONFIG: None})
    host.env |= {"ROUNDTABLE_CONFIG": "./ci/panel.yml", "ROUNDTABLE_MODEL": ""}
    host.env |= {"ROUNDTABLE_BLOCK_ON": "Medium", "ROUNDTABLE_BUDGET_USD": "2"}
    pr = host.open_pr(BUG)
    assert pr.status().state == "failure"
    assert any(text.startswith("The budget of $2.00 covers r1") for text in pr.run.warnings)
    for name, value, said in [
        ("ROUNDTABLE_QUORUM", "4", "cannot be met"),
        ("ROUNDTABLE_BUDGET_USD", "$2", "must be a number"),
        ("ROUNDTABLE_CONFIG", "nowhere.yml", "is not on main"),
        ("ROUNDTABLE_LOG_BRANCH", "a:b", "must be a branch name"),
    ]:
        run = pr.run.event.deliver({name: value})
        assert (run.exit_code, said in run.output) == (2, True), run


@except_on_gitlab
@pytest.mark.not_on_gitea("The product asks it for the token's account.")
def test_a_token_that_posts_under_another_name_doubles_nothing(host, panel):
    host.bot_login = "our-app[bot]"
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    pr.push({"more.py": "x\n"})
    assert "`bot-login`" in pr.run.output
    assert (len(pr.bot_comments()), len(pr.threads)) == (1, 1)


def test_an_edited_log_stops_the_gate(host, panel):
    pr = host.open_pr(FIXED)
    (path,) = host.remote.git(
        "ls-tree", "-r", "--name-only", "roundtable/log", ".roundtable"
    ).split()
    edited = host.remote.read("roundtable/log", path).replace("r1", "r9")
    host.commit({path: edited}, branch="roundtable/log")
    assert pr.comment("/roundtable review").exit_code == 3
    assert (pr.status().state, "cannot be trusted" in summary(pr)) == ("error", True)
