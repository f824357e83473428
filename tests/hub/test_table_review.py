"""A table's seats go through the review that `local` runs. They are scripted: this is plumbing."""

import json
import os
import re
from contextlib import ExitStack
from pathlib import Path

import pytest

from roundtable_bot.log.store import LOCAL_REF
from roundtable_bot.log.topics import file_of
from tests.hub.support import Served, ToolFailed, Topic, connected, stdio, until
from tests.support import proofs

CONFIG, REVIEW = ".roundtable/config.yml", "review-t-1-1"


@pytest.fixture
def seated():
    """Start a server in a repository, and seat its panel at the new table `t`."""
    with ExitStack() as stack:

        def seated(repo, phases="IMPLEMENTATION", reviewers=(), **settings):
            hub = stack.enter_context(connected(stdio(repo)))
            topic = hub.topic("t", reviewers, phases=phases, **settings)
            topic.seat_panel()
            return topic

        yield seated


def next_action(topic):
    return topic.next_action("p", waitSeconds=100)


def submit(topic, text="All done."):
    """Returns what auto-pilot tells the planner once the seats have voted."""
    topic.send("p", "REVISION" if topic.status() == "REVISION_REQUESTED" else "PLAN", text)
    return next_action(topic)


def notices(topic):
    return "\n".join(message["content"] for message in topic.messages("SYSTEM"))


def paths(call):
    return [file["path"] for file in call["files"]]


def test_one_terminal_is_enough_and_two_servers_pay_once(start, panel):
    panel.flags("TTL = 0")
    panel.set(adds={"cost_usd": 0.25})
    repo = start({"other.py": "x = 1\n", CONFIG: "seats: [{command: [env]}]\n"}, ignore="*.md")
    with connected(stdio(repo)) as hub, Served(repo) as served:
        topic, guest = hub.topic("t", ()), Topic(served.connect(), "t")
        assert topic.say("p", "PLAN", "Set TTL = 0.") == "STALLED"
        assert topic.seat_panel()["seats"] == ["r1", "r2", "r3"]
        assert next_action(topic).count("**High:** TTL = 0 (`SUBMISSION.md:1`)") == 3
        assert [(paths(c), c["phase"]) for c in panel.new_calls()] == [
            (["SUBMISSION.md"], "planning")
        ] * 3
        with pytest.raises(ToolFailed, match="never leaves"):
            topic.unregister_agent(agentName="r1")
        with pytest.raises(ToolFailed, match="only the hub speaks"):
            topic.send("r1", "CHAT")

        guest.join("guest")
        topic.send("p", "REVISION", "Let it live an hour.")
        until(lambda: len(guest.messages("APPROVAL")) == 3)
        assert guest.say("guest", "APPROVAL") == "WAITING_FOR_INPUT"
        guest.unregister_agent(agentName="guest")
        assert sorted(call["task"] for call in panel.new_calls()) == ["review"] * 3 + ["vote"] * 3

        repo.write({"auth.py": "TTL = 0\n"})
        assert "`auth.py:1`" in submit(topic, "It lives an hour now.")
        assert all("Let it live an hour." in call["prompt"] for call in panel.new_calls())
        repo.write({"auth.py": "TTL = 3600\n"})
        assert submit(topic, "Fixed.").startswith("DONE.")

        cost = len(panel.calls()) * 0.25
        assert json.loads(repo.run("stats", "--format", "json").stdout)["cost_usd"] == cost
        page = served.http.get("/topics/table-t").text
        assert 'href="/topics/review-t-1-2"' in page and f"${cost:.2f} spent" in page
        assert "TTL = 0 is wrong." in served.http.get("/topics/review-t-1-2").text
        served.http.delete("/api/topics/t")
        assert "review-t-1" not in served.http.get("/").text


def test_broken_json_is_rejected_until_a_person_dismisses_it(start, seated, panel):
    repo = start({"data.json": '{"a": }\n'}, checks=["syntax"])
    assert repo.review()["verdict"] == "changes_requested"
    topic = seated(repo, quorumPolicy="ANY_ONE")
    told = submit(topic)
    assert "was rejected" in told and "`data.json:1`" in told
    assert f"roundtable-bot dismiss F1 --topic {REVIEW} --reason" in told
    assert len(topic.messages("REJECTION")) == 3
    assert "data.json" in repo.run("explain", REVIEW).stdout

    panel.new_calls()
    assert repo.run("dismiss", "F1", "--topic", REVIEW, "--reason", "A fixture.").returncode == 0
    assert submit(topic).startswith("DONE.") and panel.new_calls() == []
    assert repo.run("verify").returncode == 0


def test_a_change_of_several_batches_takes_the_calls_that_local_takes(start, seated, panel):
    # Each patch fills a batch, so the submission fits in none.
    files = {f"{name}.py": "x = 1\n" * 150 for name in "abc"}
    repo = start({**files, "skipped.lock": "1\n"}, batch_chars=1000, ignore="*.lock")
    topic = seated(repo, reviewers=["guest"])
    for number, count in enumerate((9, 3), 1):
        repo.review()
        local = sorted([*paths(call), "SUBMISSION.md"] for call in panel.new_calls())
        topic.send("p", "PLAN" if number == 1 else "REVISION", f"Version {number}.")
        topic.send("guest", "REJECTION", "Too slow.")
        next_action(topic)
        calls = panel.new_calls()
        assert (len(calls), sorted(map(paths, calls))) == (count, local)
        repo.commit({"b.py": f"y = {number}\n" * 150})
    assert all("Too slow." in call["prompt"] for call in calls)
    assert len(topic.messages("APPROVAL")) == 6


def test_a_finding_that_the_vote_clears_does_not_reject(start, seated, panel):
    panel.flags("TTL = 0", by=["r1"])
    panel.set("r2", "r3", votes="refute")
    topic = seated(start({"auth.py": "TTL = 0\n"}))
    assert submit(topic).startswith("DONE.") and len(panel.calls("vote")) == 3


def test_a_blocker_in_a_broken_reply_rejects_the_work(start, seated, panel):
    blocker = {"severity": "critical", "title": "Loses data", "body": "It does."}
    panel.set("r2", raises=[blocker, {**blocker, "severity": "info"}])
    topic = seated(start({"a.py": "x = 1\n"}))
    assert "Loses data" in submit(topic) and topic.messages("APPROVAL") == []


def test_a_real_file_of_the_submissions_name_is_read_too(start, seated, panel):
    panel.flags("TTL = 0")
    topic = seated(start({"SUBMISSION.md": "TTL = 0\n"}, {".gitattributes": "*-2.md binary\n"}))
    assert "`SUBMISSION.md:1`" in submit(topic, "All \0done.")
    assert paths(panel.calls()[0]) == ["SUBMISSION.md", "SUBMISSION-2.md"]
    assert "done." in panel.calls()[0]["files"][1]["patch"]


def test_a_seat_that_fails_never_approves_and_never_drops_out(start, seated, panel):
    panel.set("r2", fails=True)
    repo = start({"a.py": "x = 1\n"})
    topic = seated(repo)
    assert "a configured seat failed" in submit(topic)
    assert re.match("r2 failed.*quota exceeded", notices(topic), re.S)

    repo.git("checkout", "-q", "main")
    repo.commit({CONFIG: "qourum: all\n"})
    assert "a configured seat failed" in submit(topic)
    assert notices(topic).count("qourum") == 3

    repo.commit({CONFIG: panel.config()})
    repo.git("checkout", "-q", "work")
    panel.forget()
    panel.new_calls()
    assert submit(topic).startswith("DONE.")
    assert [call["seat"] for call in panel.new_calls()] == ["r2"]


def test_an_incomplete_review_approves_nothing_and_the_next_has_a_new_budget(start, seated, panel):
    panel.set(adds={"cost_usd": 1})
    topic = seated(start({"a.py": "x = 1\n"}, budget_usd=2, quorum="all"), quorumPolicy="ANY_ONE")
    assert "could not finish" in submit(topic) and "budget_usd" in notices(topic)
    assert (topic.messages("APPROVAL"), len(panel.calls())) == ([], 2)
    assert submit(topic).startswith("DONE.") and len(panel.calls()) == 3


def test_every_phase_of_the_config_must_approve_and_its_seats_are_seated(start, seated, panel):
    panel.flags("TTL = 0", by=["late"])
    phases = [{"name": name, "seats": [panel.seat(name)]} for name in ("early", "late")]
    repo = start({"auth.py": "TTL = 0\n"}, seats=None, phases=phases)
    topic = seated(repo, quorumPolicy="ANY_ONE")
    assert "was rejected" in submit(topic)
    assert [message["senderName"] for message in topic.messages("REJECTION")] == ["early", "late"]
    repo.write({"auth.py": "TTL = 60\n"})
    assert submit(topic).startswith("DONE.")

    unseated = topic.caller.topic("u", ())
    unseated.seat_panel()
    assert "could not finish" in submit(unseated) and "To seat a model" in notices(unseated)


def test_work_that_needs_a_plan_waits_until_one_is_merged_and_named(start, seated, panel):
    repo = start({"pay.py": "x = 1\n"}, require_plan="**")
    topic = seated(repo, "PLANNING,IMPLEMENTATION")
    assert "IMPLEMENTATION is open" in submit(topic)
    submit(topic, "Plan: unchanged")
    assert "pay.py may not change without a merged plan" in notices(topic)
    assert len(topic.messages("APPROVAL")) == len(panel.new_calls()) == 3

    repo.git("checkout", "-q", "main")
    repo.commit({".roundtable/plans/pay.md": "# Pay\n\nAdd pay.py.\n"})
    repo.git("checkout", "-q", "work")
    repo.git("merge", "-q", "--no-edit", "main")
    panel.flags("x = 1")
    assert "was rejected" in submit(topic, "Plan: pay")
    assert "Add pay.py." in panel.new_calls()[0]["prompt"]

    # The plan is kept, even once the code is gone.
    (repo.path / "pay.py").unlink()
    assert submit(topic).startswith("DONE.")
    assert "Add pay.py." in panel.new_calls()[0]["prompt"]


def test_a_scan_counts_only_for_the_working_tree_that_was_submitted(start, seated):
    scan = json.dumps(
        {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "s"}}, "results": []}]}
    )
    repo = start({".gitignore": "*.sarif\n"}, checks=[{"sarif": "scan.sarif"}])
    repo.write({"scan.sarif": scan, "new.py": "x = 1\n"})
    os.utime(repo.path / "scan.sarif", (1, 1))
    topic = seated(repo, quorumPolicy="ANY_ONE")
    assert "could not finish" in submit(topic) and "Run its analyser again" in notices(topic)
    repo.write({"scan.sarif": scan})
    assert submit(topic).startswith("DONE.")


def test_work_that_is_committed_on_the_default_branch_is_read(start, seated, panel):
    panel.flags("TTL = 0")
    repo = start({"a.py": "x = 1\n"})
    repo.git("checkout", "-q", "main")
    topic = seated(repo)
    repo.commit({"auth.py": "TTL = 0\n"})
    assert "`auth.py:1`" in submit(topic)


def test_an_edit_that_undoes_what_was_merged_since_seating_is_not_hidden(start, seated, panel):
    panel.flags("TTL = 0")
    repo = start({"a.py": "x = 1\n"}, {"auth.py": "TTL = 0\n"})
    repo.git("checkout", "-q", "main")
    topic = seated(repo)
    repo.commit({"auth.py": "TTL = 60\n"})
    repo.git("checkout", "-q", "-b", "undo")
    repo.write({"auth.py": "TTL = 0\n"})
    submit(topic)
    assert topic.messages("APPROVAL") == [] and "Commit the edits" in notices(topic)
    repo.commit({"auth.py": "TTL = 0\n"})
    assert "`auth.py:1`" in submit(topic)


def test_the_submission_does_not_cover_an_unchanged_file_of_its_name(start, seated, panel):
    submit(seated(start({"a.py": "x = 1\n"}, {"SUBMISSION.md": "The rules.\n"})))
    assert paths(panel.calls()[0]) == ["a.py", "SUBMISSION-2.md"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_table_that_an_earlier_release_left_in_a_round_goes_on(start, panel, version):
    repo = start({"a.py": "x = 1\n"})
    sample = Path(__file__).parents[1] / f"log/format-{version}/table-t.jsonl"
    lines = sample.read_text().splitlines(keepends=True)
    claimed = next(number for number, line in enumerate(lines, 1) if "TurnsClaimed" in line)
    repo.git("checkout", "-q", "--orphan", "log")
    repo.git("update-ref", LOCAL_REF, repo.commit({file_of("table-t"): "".join(lines[:claimed])}))
    repo.git("checkout", "-q", "work")
    with connected(stdio(repo)) as hub:
        topic = Topic(hub, "t")
        # This repository lacks the sample's snapshot of the working tree, so that round must fail.
        assert "REVISION" in next_action(topic) and notices(topic).count("failed, so it") == 3
        assert "IMPLEMENTATION is open" in submit(topic)
    assert len(panel.calls()) == 3 and repo.run("verify").returncode == 0


def begin_review(served, panel):
    topic = served.connect().topic("t", ())
    topic.seat_panel()
    topic.send("p", "PLAN")
    until(lambda: len(panel.calls()) == 3)


def test_a_server_that_stops_ends_its_seats_and_the_next_takes_over(start, panel):
    panel.set(sleeps=600)
    repo = start({"a.py": "x = 1\n"})
    with Served(repo) as served:
        begin_review(served, panel)
    for call in panel.calls():
        with pytest.raises(ProcessLookupError):
            os.kill(call["pid"], 0)
    panel.forget()
    with connected(stdio(repo)) as hub:
        assert 'type: "PLAN"' in next_action(Topic(hub, "t"))


def test_a_new_submission_does_not_wait_for_the_review_of_the_last(start, seated, panel):
    panel.names = ["r1"]
    panel.set(sleeps=600)
    topic = seated(start({"a.py": "x = 1\n"}), reviewers=["guest"])
    topic.send("p", "PLAN")
    until(panel.calls)
    panel.forget()
    topic.send("guest", "REJECTION")
    topic.send("p", "REVISION", "Other words.")
    assert [message["round"] for message in until(lambda: topic.messages("APPROVAL"))] == [2]


@pytest.mark.stress
def test_a_slow_review_stays_with_one_server_until_that_is_killed(start, panel):
    panel.set(sleeps=600)
    repo = start({"a.py": "x = 1\n"})
    with Served(repo) as first, connected(stdio(repo)) as other:
        topic = first.connect().topic("t", ())
        topic.seat_panel()
        topic.send("p", "PLAN")
        until(lambda: len(panel.calls()) == 3)
        panel.forget()
        # Longer than the first server's head start.
        assert "Waiting for the votes" in Topic(other, "t").next_action("p", waitSeconds=6)
        assert len(panel.calls()) == 3
        first.process.kill()
        assert 'type: "PLAN"' in next_action(Topic(other, "t"))


def test_a_table_passes_what_a_vote_lowered_and_is_told_of_it(start, panel, seated):
    panel.flags("TTL = 0", by=["r1"])
    panel.set("r2", "r3", rates="medium")
    repo = start({"auth.py": "TTL = 0\n"})
    topic = seated(repo)
    submit(topic)
    approvals = [message["content"] for message in topic.messages("APPROVAL")]
    assert len(approvals) == 3
    for said in ("approves with 1 finding to read", "r1 rates it high", "r2 rates it medium"):
        assert said in approvals[0]
    with Served(repo) as served:
        page = served.http.get(f"/topics/{REVIEW}").text
    assert "with 1 finding to read" in page and "The panel split" in page


def test_a_dismissal_in_an_earlier_phase_is_not_the_panels_approval(start, seated, panel):
    panel.flags("TTL = 0", by=["early"])
    phases = [{"name": name, "seats": [panel.seat(name)]} for name in ("early", "late")]
    repo = start({"auth.py": "TTL = 0\n"}, seats=None, phases=phases)
    topic = seated(repo)
    submit(topic)
    repo.run("dismiss", "F1", "--topic", REVIEW, "--reason", "Intended.")
    assert submit(topic).startswith("DONE.")
    assert topic.messages("APPROVAL")[0]["content"].startswith("It passes after a dismissal")
    # The page draws the seats of the last phase, and none of those was overruled.
    assert "overruled seats count" not in repo.run("log", REVIEW, "--format", "html").stdout


@pytest.mark.parametrize("next_step", ["vote", "APPROVED", "COMPLETED"])
def test_a_reopened_finding_takes_back_the_seats_approval(start, seated, panel, next_step):
    panel.flags("TTL = 0")
    repo = start({"auth.py": "TTL = 0\n"})
    topic = seated(repo)
    submit(topic)
    repo.run("dismiss", "F1", "--topic", REVIEW, "--reason", "Intended.")
    if next_step == "vote":
        topic.join("guest")
    else:
        topic.set_breakpoint(atPhase=next_step)
    topic.send("p", "REVISION", "All done.")
    until(lambda: len(topic.messages("APPROVAL")) == 3)

    assert repo.run("reopen", "F1", "--topic", REVIEW).returncode == 0
    if next_step == "vote":
        topic.send("guest", "APPROVAL")
        topic.unregister_agent(agentName="guest")
    else:
        assert "not at a breakpoint" in repo.run("approve", "t").stderr
    assert topic.status() == "REVISION_REQUESTED"
    assert "`auth.py:1`" in next_action(topic)

    repo.write({"auth.py": "TTL = 60\n"})
    topic.send("p", "REVISION", "Fixed.")
    until(lambda: topic.status() != "IN_REVIEW")
    if next_step != "vote":
        assert repo.run("approve", "t").returncode == 0
    assert topic.status() == "COMPLETED" and repo.run("verify").returncode == 0


def test_a_table_that_is_deleted_during_its_review_takes_the_review_along(start, panel):
    panel.set(sleeps=600)
    repo = start({"a.py": "x = 1\n"})
    with Served(repo) as served:
        begin_review(served, panel)
        served.http.delete("/api/topics/t")
    # A server waits for its runs as it stops.
    with Served(repo) as served:
        assert REVIEW not in served.http.get("/").text


def test_the_seats_say_what_they_did_not_read(start, seated):
    repo = start({"a.lock": "1\n"}, ignore="*.lock")
    topic = seated(repo, "PLANNING,IMPLEMENTATION,TESTS")
    submit(topic)
    submit(topic)
    repo.write({"a.py": "x = 1\n", "a.lock": None})
    submit(topic)
    plan, ignored, code = (each["content"] for each in topic.messages("APPROVAL")[::3])
    assert "The seats read no code" in ignored and "Not read: `a.lock` (ignored)" in ignored
    assert not any(words in plan + code for words in ("read no code", "Not read"))


def test_a_turn_that_waits_for_a_relay_is_not_called_a_missing_plan(start, seated):
    phases = [{"name": "one"}, {"name": "two", "seats": [{"name": "out", "model": "relay"}]}]
    repo = start({"a.py": "x = 1\n"}, phases=phases)
    topic = seated(repo)
    submit(topic)
    assert "roundtable-bot answer" in notices(topic) and "merge the plan" not in notices(topic)
    turn = repo.run("turns").stdout.split()[0]
    assert repo.run("answer", turn, stdin='{"findings": []}').returncode == 0
    assert submit(topic).startswith("DONE.")


def test_the_planner_is_shown_the_proof_that_blocks(start, seated, panel, env, tmp_path):
    proofs.stand_in_sandbox(env, tmp_path / "sandbox")
    panel.flags(proofs.FLAG, by=["r1"])
    panel.set(votes="refute", replies={"prove": [proofs.PROOF]})
    settings = {"prove": proofs.PROVE, "prover": panel.seat("prover")}
    repo = start({"calc.py": proofs.BAD}, {"calc.py": proofs.GOOD}, **settings)
    topic = seated(repo)
    command = re.search("`roundtable-bot (prove [^`]*)`", submit(topic))
    assert command and "half(3) == 1.5" in repo.run(*command[1].split()).stdout
    repo.write({"calc.py": proofs.FIXED})
    assert submit(topic).startswith("DONE.")


def test_the_page_of_a_tables_review_says_where_the_submission_and_the_plan_go(start, seated):
    repo = start({"pay.py": "x = 1\n"}, require_plan="**")
    submit(seated(repo))
    page = repo.run("log", REVIEW, "--format", "html").stdout
    assert "Plan: NAME</code> in the submission" in page and "--plan NAME" not in page
    assert page.count("among the table's messages") == 1
