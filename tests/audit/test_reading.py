import json
from html.parser import HTMLParser

import pytest

from roundtable_bot.log.store import LOCAL_REF
from roundtable_bot.log.topics import file_of
from tests.audit.logs import sealed


def assert_in_order(text, *phrases):
    for phrase in phrases:
        assert phrase in text, phrase
        text = text.partition(phrase)[2]


def test_explain_shows_a_finding_from_first_report_to_last_status(reviewed, cli):
    story = cli(reviewed, "explain", "branch-work", "f2").out
    assert_in_order(
        story,
        "F2 is fixed",
        "seen as fixed by r1",
        "r1 raised F2 as high, at db.py:1",
        "F2 is disputed",
        "upholds F2",
        "F2 had its lines changed",
        "refutes F2",
        "and is now fixed",
    )
    assert "r2 checked the code." in story and "F3" not in story
    assert cli(reviewed, "explain", "branch-work", "F9").code == 2
    assert cli(reviewed, "explain", "precedents", "F1").code == 2


def test_explain_shows_a_verdict_with_its_failures_and_dismissals(reviewed, cli):
    assert_in_order(
        cli(reviewed, "explain", "branch-work").out,
        "branch-work: approved",
        "Not read (ignored): a.lock",
        "r3 could not finish its vote turn",
        "changes requested",
        "Maintainer dismissed F1",
        "The gateway expires tokens.",
        "approved",
    )


@pytest.mark.parametrize("command", [("explain", "branch-work"), ("log", "branch-work")])
def test_what_a_model_wrote_stays_text_in_a_terminal(reviewed, cli, command):
    text = cli(reviewed, *command).out
    assert "Größe" in text and "\x1b" not in text
    assert not any(line.strip().startswith("::") for line in text.splitlines())


def test_the_page_stands_alone_and_runs_nothing(reviewed, cli):
    tags, links, words = set(), [], []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name in ("href", "src"))

        def handle_data(self, data):
            words.append(data)

    page = cli(reviewed, "log", "branch-work", "--format", "HTML").out
    Page().feed(page)
    assert tags.isdisjoint({"script", "link", "img", "iframe"}) and "url(" not in page
    assert {"#F1", "#F2", "#F3", "#F4", "#F5"} <= set(links)
    assert all(link.startswith("#") for link in links)
    assert "<script>alert(1)</script>" in "".join(words)
    assert cli(reviewed, "log", "--format", "html").code == 2


def test_jsonl_is_the_stored_lines_and_json_their_values(reviewed, log, cli):
    assert cli(reviewed, "log", log.topic, "--format", "jsonl").out.encode() == log.content
    assert json.loads(cli(reviewed, "log", log.topic, "--format", "json").out) == log.events


def test_topics_are_listed_from_both_logs(reviewed, log, cli, monkeypatch):
    reviewed.git("remote", "add", "origin", str(reviewed.path))
    fetched = log.commit({file_of("pr-7"): sealed("pr-7", log.events[:1])}, parents=[])
    reviewed.git("update-ref", "refs/remotes/origin/audit", fetched)
    reviewed.git("update-ref", LOCAL_REF, log.tip)
    assert "pr-7" not in cli(reviewed, "log").out

    monkeypatch.setenv("ROUNDTABLE_LOG_BRANCH", "audit")
    rows = json.loads(cli(reviewed, "log", "--format", "json").out)
    assert [(row["topic"], row["kind"], row["verdict"]) for row in rows] == [
        ("branch-work", "review", "approved"),
        ("precedents", "precedents", None),
        ("pr-7", "review", "incomplete"),
    ]
    assert rows[0]["updated_at"] == log.events[-1]["at"]
    assert cli(reviewed, "log").out.splitlines()[2].split()[:3] == ["pr-7", "review", "incomplete"]
    assert cli(reviewed, "explain", "pr-7").code == 0


def test_an_event_with_no_description_is_shown_field_by_field(reviewed, log, cli):
    event = {**log.events[0], "type": "PostedAs", "data": {"login": "a-bot"}}
    log.commit({file_of("pr-8"): sealed("pr-8", [event])})
    assert_in_order(cli(reviewed, "log", "pr-8").out, "Posted as", "login: a-bot")
    for command in (("explain",), ("log", "--format", "html")):
        assert cli(reviewed, *command, "pr-8").code == 0
    assert cli(reviewed, "verify").code == cli(reviewed, "stats").code == 0


def test_a_damaged_topic_is_named_by_every_reader(reviewed, log, cli):
    log.commit({log.path: log.content[:-9]})
    for command in (["log"], ["stats"], ["log", log.topic], ["explain", log.topic]):
        done = cli(reviewed, *command)
        assert (done.code, f"{log.path}:{len(log.lines)} " in done.err) == (3, True)
    figures = json.loads(cli(reviewed, "stats", "--format", "json").out)
    assert (figures["topics"], figures["seats"], len(figures["damaged"])) == (0, [], 1)


def test_stats_count_each_seat(reviewed, cli):
    figures = json.loads(cli(reviewed, "stats", "--format", "json").out)
    names = ("raised", "fixed", "cleared", "dismissed", "advisory", "alone", "alone_fixed")
    names += ("turns", "failed", "cost_usd")
    assert {row["seat"]: [row[name] for name in names] for row in figures["seats"]} == {
        "r1": [2, 1, 0, 1, 0, 1, 1, 4, 0, 1.0],
        "r2": [2, 0, 1, 1, 0, 1, 0, 4, 0, 1.0],
        "r3": [2, 0, 0, 1, 1, 1, 0, 4, 1, 0.75],
    }
    assert [(row["model"], row["raised"]) for row in figures["models"]] == [("command", 4)]
    assert [(row["seat"], row["fixed"]) for row in figures["checks"]] == [("syntax", 1)]
    assert (figures["cost_usd"], figures["verdicts"]) == (2.75, {"approved": 1})
    assert "1 of 4" in cli(reviewed, "stats").out


def test_stats_tell_models_apart_and_count_disagreement(reviewed, log, cli):
    events = log.events
    for event in events:
        data = event["data"]
        if event["type"] == "TurnEnded" and data["seat"] == "r1":
            data["model"] = "anthropic:large"
        if event["type"] == "VotesCast" and data["seat"] == "r3":
            data["votes"][0]["vote"] = "uphold"
    log.forge(events)

    figures = json.loads(cli(reviewed, "stats", "--format", "json").out)
    models = {row["model"]: (row["raised"], row["alone"]) for row in figures["models"]}
    assert models == {"anthropic:large": (2, 1), "command": (3, 2)}
    assert {
        tuple(seat["seat"] for seat in pair["seats"]): (pair["agreed"], pair["compared"])
        for pair in figures["agreement"]
    } == {("r1", "r2"): (4, 4), ("r1", "r3"): (2, 3), ("r2", "r3"): (1, 2)}


def test_an_empty_log_reads_as_empty(repo, cli):
    assert json.loads(cli(repo, "log", "--format", "json").out) == []
    assert cli(repo, "stats").out == "0 topics, $0.00\n"
    assert cli(repo, "log", "pr-1").code == 2


def test_a_renamed_branch_counts_once_when_its_old_name_is_used_again(start, panel):
    def figures():
        found = json.loads(repo.run("stats", "--format", "json").stdout)
        assert found["cost_usd"] == len(panel.calls())
        return found["topics"], found["seats"][0]["raised"]

    panel.flags("TTL = 0")
    panel.set(adds={"cost_usd": 1})
    repo = start({"auth.py": "TTL = 0\n"})
    repo.review()
    for name in ("other", "work", "other"):
        repo.git("branch", "-m", name)
        repo.review()
        assert figures() == (1, 1)
    repo.run("dismiss", "F1", "--topic", "branch-work", "--reason", "Intended.")
    assert figures() == (1, 1)

    repo.git("checkout", "-q", "main")
    repo.branch("work", {"a.py": "x = 1\n"})
    repo.review()
    assert figures() == (2, 1)
