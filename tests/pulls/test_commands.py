import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.pulls.commands import commands_in
from roundtable_bot.pulls.host import Account, Comment
from tests.pulls.conftest import except_on_gitlab
from tests.support.hosts.scenes import BUG, FIXED, answers, logged, open_unseen, summary


def parsed(text):
    comment = Comment(1, Account("maintainer", False), text, "", "", False, None)
    return [(command.verb, command.text) for command in commands_in(comment)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("/roundtable review", [("review", "")]),
        ("\ufeff/Roundtable  REVIEW \r\n", [("review", "")]),
        ("Thanks!\n/roundtable\xa0review.", [("review", "")]),
        ("> quoted\n\n  /roundtable status", [("status", "")]),
        ("/roundtable", [("help", "")]),
        ("/roundtable ask Why\r\n`this`?", [("ask", "Why\n`this`?")]),
        (
            "/roundtable dismiss F1 a\n/roundtable dismiss F2 b",
            [("dismiss", "F1 a"), ("dismiss", "F2 b")],
        ),
    ],
)
def test_commands_as_people_type_them(text, found):
    assert parsed(text) == found


@pytest.mark.parametrize(
    "text",
    [
        "Try /roundtable review",
        "/roundtables review",
        "> /roundtable review",
        "> They said:\n/roundtable review",
        "`/roundtable review`",
        "`a span\n/roundtable review\nends here`",
        "```\n/roundtable review\n```",
        "~~~\n/roundtable review",
        "    /roundtable review",
        "- /roundtable review",
        "<!--\n/roundtable review\n-->",
        "Hidden <!-- in\n/roundtable review\n--> a line",
        "<pre>\n\n/roundtable review\n</pre>",
        "<blockquote>\n\n/roundtable review\n\n</blockquote>",
        "<code>\n\n/roundtable review\n\n</code>",
        "&#47;roundtable review",
    ],
)
def test_what_only_mentions_a_command_is_none(text):
    assert parsed(text) == []


PIECES = st.sampled_from(
    ["/roundtable", " review", "\n", "\r", "```", "`", ">", " ", "<!--", "[", "a"]
)


@given(st.lists(PIECES, max_size=25).map("".join))
def test_any_text_parses_and_quoting_it_disarms_it(text):
    assert len(parsed(text)) <= text.count("/roundtable")
    quoted = "\n".join(f"> {line}" for line in text.replace("\r", "\n").split("\n"))
    assert parsed(quoted) == []


def test_mistakes_get_the_nearest_match_once_and_cost_nothing(host, panel):
    pr = open_unseen(host, FIXED)
    for text in ("/roundtable reveiw", "/roundtable review ful", "/roundtable dismiss F1 no"):
        pr.add_comment(text, "maintainer")
    run = pr.comment("/roundtable help")
    pr.comments.remove(pr.bot_comments()[0])
    run.event.deliver()

    said = "\n".join(answers(pr))
    assert (run.exit_code, len(answers(pr)), panel.calls()) == (0, 3, [])
    assert "Did you mean `/roundtable review`?" in said and "`/roundtable debate" in said
    assert pr.status().state == "pending"


def test_a_dismissal_opens_the_gate_until_its_lines_change(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    pr.add_comment("/roundtable dismiss F1", "maintainer")
    pr.add_comment("/roundtable dismiss F9 unknown", "maintainer")
    pr.comment("/roundtable dismiss F1 sneaky", by="triager")
    assert (pr.status().state, len(answers(pr))) == ("failure", 3)

    pr.comment("/roundtable dismiss f1: Zero is meant, @team.")
    assert (pr.status().state, pr.open_threads()) == ("success", [])
    assert "Dismissed by maintainer: Zero is meant, @\u200bteam." in summary(pr)
    assert [event["by"] for event in logged(host, "pr-1", "FindingDismissed")] == ["maintainer"]

    pr.comment("/roundtable retire p1")
    assert "P1 is retired" in answers(pr)[-1]
    pr.push({"auth.py": "TTL = 0  # and more\n"})
    assert (pr.status().state, len(pr.open_threads())) == ("failure", 1)


def test_a_stranger_is_answered_once_and_a_later_promotion_revives_nothing(host, panel):
    pr = open_unseen(host, FIXED)
    host.roles["gone"] = None
    pr.add_comment("/roundtable review", "gone")
    pr.add_comment("/roundtable ask Spend!", "stranger")
    run = pr.comment("/roundtable review", by="stranger")
    host.roles["stranger"] = "write"
    run.event.deliver()
    assert (panel.calls(), len(answers(pr)), pr.status().state) == ([], 2, "pending")


def test_an_edited_comment_and_our_own_are_no_commands(host, panel):
    pr = open_unseen(host, FIXED)
    pr.edit_comment(pr.add_comment("Nice.", "maintainer"), "/roundtable review")
    own = pr.comment("/roundtable review", by=host.bot_login)
    # On Gitea, only the server can say whose the token is, and what it may do.
    assert set(map(str, own.requests)) <= {"GET /api/v1/user", "GET /api/v1/repos/acme/shop"}
    pr.comment("/roundtable status")
    assert panel.calls() == []

    pr.push(BUG, by="formatter[bot]")
    assert pr.status().state == "success"


UNLISTED = pytest.mark.not_on_gitea("The event of an unlisted comment looks like a thread's reply.")


@pytest.mark.parametrize("listed", [True, pytest.param(False, marks=UNLISTED)])
@except_on_gitlab
def test_a_command_counts_as_it_was_given_whatever_is_listed_later(host, panel, listed):
    pr = open_unseen(host, FIXED)
    with host.held() as events:
        pr.comment("/roundtable review\nThnaks")
        pr.edit_comment(pr.comments[0], "/roundtable review\nThanks\n/roundtable help")
    if not listed:
        pr.comments.clear()
    events[0].deliver()
    assert (pr.status().state, answers(pr)) == ("success", [])


def test_a_command_whose_run_was_dropped_is_carried_out_by_the_next(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    issue = host.open_issue()
    with host.held():
        pr.comment("/roundtable dismiss F1 It is meant.")
        issue.comment("/roundtable review")
    host.schedule()
    assert pr.status().state == "success"
    assert ["works on a pull request" in answer for answer in answers(issue)] == [True]


def test_ask_shows_the_panel_the_change_and_the_finding_and_changes_no_verdict(host, panel):
    panel.flags("TTL = 0")
    panel.set(replies={"speak": [{"text": "It expires at once, @author."}]})
    pr = host.open_pr(BUG)
    pr.comment("/roundtable ask F1 Why does it matter?").event.deliver()

    assert len(spoken := panel.calls("speak")) == 3
    for wanted in ("+TTL = 0", "TTL = 0 is wrong", "Why does it matter?"):
        assert wanted in spoken[0]["prompt"]
    (answer,) = answers(pr)
    assert answer.count("It expires at once, @\u200bauthor.") == 3
    assert pr.status().state == "failure"

    panel.set(fails="speak")
    run = pr.comment("/roundtable ask And now?")
    assert (run.exit_code, pr.status().state) == (3, "failure")
    assert "quota exceeded" in answers(pr)[1]
    assert (run.event.deliver().exit_code, len(answers(pr))) == (0, 2)


def test_a_debate_on_an_issue_is_one_comment_with_its_rounds_folded(host, panel):
    rulings = [{"action": "continue", "guidance": "Go deeper."}, {"action": "synthesize"}]
    rulings[1]["guidance"] = ""
    panel.set(replies={"speak": [{"text": "A view."}], "moderate": rulings})
    issue = host.open_issue("Queues", "Kafka or a table?")
    run = issue.comment("/roundtable debate Which one?")

    (answer,) = answers(issue)
    assert run.exit_code == 0 and "Kafka or a table?" in panel.calls()[0]["prompt"]
    assert answer.count("<details>") == 2 and "Go deeper." in answer
    assert answer.index("A view.") < answer.index("<details>")


def test_commands_past_the_limit_are_refused_aloud(host, panel):
    pr = host.open_pr(FIXED)
    pr.comment("/roundtable review\n" * 53)
    (answer,) = answers(pr)
    assert "can hold 50 commands" in answer
