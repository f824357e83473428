"""The summary and the threads, as an author reads them."""

import re

import pytest
from markdown_it import MarkdownIt

from roundtable_bot.config.load import asks_for_advisory
from tests.pulls.conftest import except_on_gitlab
from tests.support.hosts.scenes import BUG, CONFIG, FIXED, HOSTILE, configure, summary


def everything_said(pr):
    threads = [comment.body for thread in pr.threads for comment in thread.comments]
    texts = [c.body for c in (*pr.bot_comments(), *pr.reviews)] + threads
    return re.sub(r"<!--.*?-->|\]\(.*?\)|`.*?`", "", "\n".join(texts))


def test_the_summary_walks_the_files_and_says_what_a_push_changed(host, panel):
    configure(host, panel, moderator=panel.seat("moderator"))
    lines = [{"path": "auth.py", "summary": "Sets the TTL. @team"}, {"path": "db.py"}, 7]
    lines.append({"path": "other.py", "summary": "Invented."})
    panel.set("moderator", replies={"merge": [{"summary": "S", "walkthrough": lines}]})
    panel.flags("TTL = 0")
    pr = host.open_pr({**BUG, "db.py": "x = 1\n"})
    first, text = pr.head[:7], summary(pr)
    assert "- `auth.py` (added): Sets the TTL. @\u200bteam\n- `db.py` (added)\n" in text
    assert "Invented" not in text and "Since" not in text and "1 finding blocks the merge" in text

    panel.set("moderator", replies={"merge": [{"summary": "In the older shape."}]})
    pr.push({"db.py": "x = 2\n"})
    assert f"`{first}`,** 1 file changed: `db.py`.\n\n- Still open: F1 (TTL = 0)" in summary(pr)
    assert "Sets the TTL." in summary(pr)

    pr.push({**FIXED, **{f"src/{number}.py": "y = 1\n" for number in range(60)}})
    assert "- Fixed: F1 (TTL = 0)" in summary(pr) and "Sets the TTL." not in summary(pr)
    assert "Changed files (62)" in summary(pr) and "and 12 more files" in summary(pr)
    pr.comment("/roundtable help")
    assert not re.findall(r"\b(?:seat|quorum|gate|topic|hold|panel)s?\b", everything_said(pr))


def test_the_prompt_for_an_agent_keeps_a_finding_as_quoted_text(host, panel):
    finding = {"path": "auth.py", "line": 1, "severity": "high", "title": "T", "body": HOSTILE}
    panel.set(raises=[finding])
    (thread,) = host.open_pr(BUG).threads
    fences = [t.content for t in MarkdownIt().parse(thread.body) if t.type == "fence"]
    _, quoted, last = fences[-1].split("\n\n")
    assert quoted.startswith("> Where: auth.py:1\n> T\n") and quoted.endswith("> ```\n> @team")
    assert all(line.startswith("> ") for line in quoted.split("\n"))
    assert last.endswith("roundtable-bot findings pr-1\n") and thread.body.count("<!--") == 1


def test_an_appeal_is_offered_only_to_an_author_whose_reply_calls_a_vote(host, panel):
    def offers(pr):
        return ["say why in" in text for text in (summary(pr), pr.threads[0].body)]

    panel.flags("TTL = 0")
    own, fork = host.open_pr(BUG), host.open_pr({"b.py": "TTL = 0\n"}, fork=True)
    fork.comment("/roundtable review")
    assert (offers(own), offers(fork)) == ([True, True], [False, False])
    own.reply(own.threads[0], "Zero means for ever.", by="author")
    assert offers(own) == [False, False]


@except_on_gitlab
def test_advisory_mode_speaks_of_no_block_and_sets_no_status_on_a_broken_config(host, panel):
    configure(host, panel, github={"advisory": True})
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    pr.reply(pr.threads[0], "Zero means for ever.", by="author")
    pr.comment("/roundtable status")
    assert "still needs a fix" in everything_said(pr)

    host.commit({CONFIG: "quorum: [\ngithub:\n  advisory: true\n"})
    assert pr.push(FIXED).exit_code == 2
    assert "not valid YAML" in summary(pr) and host.all_statuses() == []
    assert "block" not in everything_said(pr).lower()


@pytest.mark.parametrize(
    ("text", "is_advisory"),
    [
        ('{"github": {"advisory": true, "typo": 1}, "quorum": 0}', True),
        ("\ufeffGitHub:\r\n\r\n# Why\r\n  Advisory: true\r\nseats: [\r\n", True),
        ("seats: [\ngithub:\n  # advisory: true\n", False),
        ("github:\n  advisory: true\ngithub:\n  advisory: false\n", False),
        ("rules:\n  github:\n    advisory: true\nseats: [", False),
        ("advisory: true", False),
    ],
)
def test_advisory_mode_is_read_from_a_broken_config_only_if_it_is_plain(text, is_advisory):
    assert asks_for_advisory(text.encode()) == is_advisory
