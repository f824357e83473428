"""The configured reviewers, at a table and on a branch. They are scripted: this tests plumbing."""

import os
import re

import pytest

from roundtable_bot.change.repository import Repository
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.local import local_change
from roundtable_bot.reviews.review import review
from tests.hub.support import Served, ToolFailed, Topic, connected, stdio, until


def wait_for_turn(topic):
    return topic.next_action("p", waitSeconds=100)


def test_one_terminal_is_enough_and_two_servers_pay_once(start, panel):
    panel.flags("TTL = 0")
    repo = start({"other.py": "x = 1\n", ".roundtable/config.yml": "seats: [{command: [env]}]\n"})
    with connected(stdio(repo)) as hub, connected(stdio(repo)) as other:
        topic = hub.topic("t", ())
        assert topic.say("p", "PLAN", "Set TTL = 0.") == "STALLED"
        assert topic.seat_panel()["seats"] == ["r1", "r2", "r3"]
        assert wait_for_turn(topic).count("**High:** TTL = 0") == 3
        assert len(panel.new_calls("review")) == 3
        with pytest.raises(ToolFailed, match="never leaves"):
            topic.unregister_agent(agentName="r1")
        with pytest.raises(ToolFailed, match="only the hub speaks"):
            topic.send("r1", "CHAT")

        guest = Topic(other, "t")
        guest.join("guest")
        topic.send("p", "REVISION", "Let it live an hour.")
        until(lambda: len(guest.messages("APPROVAL")) == 3)
        assert guest.say("guest", "APPROVAL") == "WAITING_FOR_INPUT"
        guest.unregister_agent(agentName="guest")
        assert len(panel.new_calls()) == 3

        repo.write({"auth.py": "TTL = 0\n"})
        topic.send("p", "PLAN", "It lives an hour now.")
        assert "`auth.py:1`" in wait_for_turn(topic)
        assert all("Let it live an hour." in call["prompt"] for call in panel.new_calls())
        repo.write({"auth.py": "TTL = 3600\n"})
        topic.send("p", "REVISION", "Fixed.")
        assert wait_for_turn(topic).startswith("DONE.")


def test_a_seat_that_fails_never_approves_and_never_drops_out(start, panel):
    panel.set("r2", fails=True)
    repo = start({"a.py": "x = 1\n"})
    with connected(stdio(repo)) as hub:
        topic = hub.topic("t", ())
        topic.seat_panel()
        topic.send("p", "PLAN")
        assert "a configured seat failed" in wait_for_turn(topic)
        assert re.search("r2 failed.*quota exceeded", topic.messages("SYSTEM")[0]["content"], re.S)

        repo.git("checkout", "-q", "main")
        repo.commit({".roundtable/config.yml": "qourum: all\n"})
        topic.send("p", "REVISION")
        assert "a configured seat failed" in wait_for_turn(topic)
        assert sum("qourum" in notice["content"] for notice in topic.messages("SYSTEM")) == 3

        repo.commit({".roundtable/config.yml": panel.config()})
        panel.forget()
        topic.send("p", "REVISION")
        assert 'type: "PLAN"' in wait_for_turn(topic)


def test_a_server_that_stops_ends_its_seats_and_the_next_takes_over(start, panel):
    panel.set(sleeps=600)
    repo = start({"a.py": "x = 1\n"})
    with Served(repo) as served:
        topic = served.connect().topic("t", ())
        topic.seat_panel()
        topic.send("p", "PLAN")
        until(lambda: len(panel.calls()) == 3)
    for call in panel.calls():
        with pytest.raises(ProcessLookupError):
            os.kill(call["pid"], 0)
    panel.forget()
    with connected(stdio(repo)) as hub:
        assert 'type: "PLAN"' in wait_for_turn(Topic(hub, "t"))


def test_an_agent_has_its_branch_reviewed_and_answers_a_finding(start, panel):
    panel.flags("TTL = 0")
    repo = start({"auth.py": "TTL = 0\n"})
    with Served(repo) as served:
        hub = served.connect()
        with pytest.raises(ToolFailed, match="has not been reviewed"):
            hub.get_findings()
        report = hub.review_branch()
        assert (report["verdict"], report["reasons"]) == ("changes_requested", ["F1 is confirmed"])
        assert hub.get_findings(branch="work")["findings"] == report["findings"]
        answered = hub.answer_finding(findingId="f1", answer="Zero means for ever.")
        assert answered["findingStatus"] == "confirmed"
        with pytest.raises(ToolFailed, match="no finding F9"):
            hub.answer_finding(findingId="F9", answer="No.")
        with pytest.raises(ToolFailed, match="git fetch"):
            hub.get_findings(pullRequest=7)

        page = served.http.get("/topics/branch-work").text
        assert "TTL = 0 is wrong." in page and "Zero means for ever." in page
        form = dict(re.findall(r'name="(key)" value="([^"]+)"', page))
        served.http.post("/topics/branch-work/delete", data=form, headers={"Origin": served.url})
        assert "branch-work" not in served.http.get("/").text
        assert hub.get_findings()["verdict"] == "changes_requested"

        repo.commit({"auth.py": "TTL = 60\n"})
        assert hub.review_branch()["verdict"] == "approved"
        assert all("Zero means for ever." in call["prompt"] for call in panel.calls("vote"))
        assert "branch-work" in served.http.get("/").text


def test_a_fetched_pull_request_is_read_and_shown(start, panel):
    panel.flags("TTL = 0")
    repo = start({"auth.py": "TTL = 0\n"})
    repository = Repository.discover(repo.path)
    job = local_change(repository, repo.env).job
    review(Store(repository, "refs/remotes/origin/roundtable/log"), "pr-7", job, job.trusted.run())
    repo.git("remote", "add", "origin", str(repo.path))
    with Served(repo) as served:
        assert served.connect().get_findings(pullRequest=7)["findings"][0]["title"] == "TTL = 0"
        page = served.http.get("/topics/pr-7").text
        assert "Upheld by r1, r2, r3" in page and "Delete" not in page


def test_a_change_too_large_for_one_call_is_read_in_full(start, panel):
    panel.names = ["r1"]
    panel.flags("TTL = 0")
    files = {f"{name}.py": "x = 1\n" * 100 for name in "abc"}
    repo = start(
        {**files, "z.py": "TTL = 0\n", "skipped.lock": "1\n"}, batch_chars=1000, ignore="*.lock"
    )
    with connected(stdio(repo)) as hub:
        topic = hub.topic("t", (), phases="IMPLEMENTATION")
        topic.seat_panel()
        topic.send("p", "PLAN", "All done.")
        assert "`z.py:1`" in wait_for_turn(topic)
    read = [{file["path"] for file in call["files"]} for call in panel.calls()]
    assert len(read) > 1 and set().union(*read) == {"SUBMISSION.md", "z.py", *files}


@pytest.mark.parametrize("tool", ["roundtable", "review_branch"])
def test_a_server_that_stops_answers_a_long_call_and_ends_its_seats(start, panel, tmp_path, tool):
    panel.set(sleeps=600)
    repo = start({"a.py": "x = 1\n"})
    (config := tmp_path / "config.yml").write_text(panel.config())
    with Served(repo, "--config", config) as served:
        call = served.connect().soon(tool, **({"question": "Why?"} if tool == "roundtable" else {}))
        until(lambda: len(panel.calls()) == 3)
        served.process.terminate()
        with pytest.raises(ToolFailed, match="The hub stopped"):
            call.result(30)
        assert served.process.wait(30) == 0
    for seat in panel.calls():
        with pytest.raises(ProcessLookupError):
            os.kill(seat["pid"], 0)
    with Served(repo) as served:
        assert ">incomplete<" in served.http.get("/").text


def test_the_page_does_not_call_an_unread_change_approved(start):
    repo = start({"a.snap": "x\n"}, ignore=["*.snap"])
    topic = repo.review()["topic"]
    with Served(repo) as served:
        for path in ("/", f"/topics/{topic}"):
            page = served.http.get(path).text
            assert "nothing to review" in page and ">approved<" not in page


def test_a_blocker_in_a_broken_reply_rejects_the_work(start, panel):
    blocker = {"severity": "critical", "title": "Loses data", "body": "It does."}
    panel.set("r2", raises=[blocker, {**blocker, "severity": "info"}])
    with connected(stdio(start({"a.py": "x = 1\n"}))) as hub:
        topic = hub.topic("t", ())
        topic.seat_panel()
        topic.send("p", "PLAN")
        assert "Loses data" in wait_for_turn(topic)
        assert [message["senderName"] for message in topic.messages("REJECTION")] == ["r2"]
