"""Several servers on one log, restarts, and a log that is damaged."""

import json
import shutil
import signal
import time

import pytest

from roundtable_bot.change.repository import Repository
from roundtable_bot.log.store import Store
from roundtable_bot.log.topics import file_of
from tests.hub.support import Served, ToolFailed, Topic, connected, stdio, until
from tests.support.repos import Repo


@pytest.mark.parametrize("sends", [8, pytest.param(40, marks=pytest.mark.stress)])
def test_ids_rise_across_topics_and_processes(repo, sends):
    with connected(stdio(repo)) as one, connected(stdio(repo)) as two:
        for name in "ab":
            one.topic(name, ())
        chat = {"senderName": "p", "type": "CHAT", "lastSeenMessageId": 0}
        calls = {
            f"{n}": (one, two)[n % 2].soon(
                "send_message", topicName="ab"[n // 2 % 2], content=f"{n}", **chat
            )
            for n in range(sends)
        }
        acknowledged = {call.result(60)["messageId"]: text for text, call in calls.items()}
        assert sorted(acknowledged) == list(range(1, sends + 1))
        stored = [Topic(two, name).messages() for name in "ab"]
        assert {m["id"]: m["content"] for topic in stored for m in topic} == acknowledged
        assert all(topic == sorted(topic, key=lambda m: m["id"]) for topic in stored)

        store = Store(Repository.discover(repo.path))
        tip, path = store.tip(), file_of("table-a")
        store.write(tip, path, store.read(tip, path).replace(b"CHAT", b"PLAN", 1), "Edit\n")
        with pytest.raises(ToolFailed, match="does not match its hash"):
            Topic(one, "a").status()
        assert [t["status"] for t in one.list_topics()] == ["WAITING_FOR_INPUT", "UNREADABLE"]
        assert Topic(one, "b").send("p", "CHAT")["messageId"] == sends + 1
        repo.git("update-ref", "refs/roundtable/local", tip)
        assert len(Topic(one, "a").messages()) == sends // 2


@pytest.mark.stress
def test_what_was_acknowledged_survives_a_kill_and_its_deadline_fires(repo):
    with Served(repo) as served:
        served.connect().topic("t", roundTimeoutSeconds=1).send("p", "PLAN", "Keep me.")
        served.process.kill()
    time.sleep(1)
    with connected(stdio(repo)) as hub:
        plan, notice = Topic(hub, "t").messages()
    assert plan["content"] == "Keep me." and "Silent: r1." in notice["content"]
    lines = repo.run("log", "table-t", "--format", "jsonl").stdout.splitlines()
    assert json.loads(lines[-2])["data"] == {"verdict": "timed_out"}


def test_ctrl_c_answers_those_who_wait(repo):
    with Served(repo) as served:
        hub = served.connect()
        hub.topic("t")
        waiting = hub.soon("auto_pilot", topicName="t", agentName="r1", waitSeconds=500)
        agents = "/api/topics/t/agents"
        until(lambda: (a := served.http.get(agents).json()[1])["lastPolledAt"] > a["registeredAt"])
        served.process.send_signal(signal.SIGINT)
        assert "Waiting for the planner." in waiting.result(30)
        assert served.process.wait(30) == 0


def test_outside_a_repository_there_are_tables_but_no_panel(tmp_path, env):
    with connected(stdio(Repo(tmp_path, env))) as hub:
        topic = hub.topic("t")
        assert topic.say("p", "PLAN") == "IN_REVIEW"
        with pytest.raises(ToolFailed, match="needs a checkout"):
            topic.seat_panel()


def test_a_folder_that_cannot_be_written_is_named_on_every_way_in(repo):
    with Served(repo) as served:
        topic = served.connect().topic("t")
        shutil.rmtree(folder := repo.path / ".git/roundtable-hub")
        folder.touch()
        with pytest.raises(ToolFailed, match="free space and permissions"):
            topic.send("p", "PLAN")
        for reply in (served.http.delete("/api/topics/t"), served.http.get("/topics/table-t")):
            assert (reply.status_code, "free space and permissions" in reply.text) == (500, True)
