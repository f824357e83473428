"""The REST routes, the page as a plain client sees it, and who may reach either."""

import re

import pytest

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.table.messages import SendMessage, with_follow_ups
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from tests.hub.support import Served, ToolFailed
from tests.support.model_server import KEY, ModelServer
from tests.talk.support import usual

ROUTES = ["/", "/mcp", "/api/topics", "/page.js", "/topics/x", "/nowhere"]


def test_the_rest_routes(hub, served):
    topic, http, path = hub.topic("team/v1.2", ["bots/r.1"]), served.http, "/api/topics/team/v1.2"
    plan = topic.send("p", "PLAN")["messageId"]
    summary = next(t for t in http.get("/api/topics").json() if t["name"] == "team/v1.2")
    assert summary == {
        "name": "team/v1.2",
        "description": None,
        "status": "IN_REVIEW",
        "currentPhase": "PLANNING",
        "phases": ["PLANNING", "IMPLEMENTATION"],
        "currentRound": 1,
        "quorumPolicy": "ALL",
        "agentCount": 2,
        "messageCount": 1,
        "createdAt": summary["createdAt"],
    }
    more = {"lockedByAgent": "p", "phaseProgress": "1 of 2", "roundTimeoutSeconds": 300}
    assert http.get(path).json() == summary | more
    assert http.get(f"{path}/messages").json() == topic.messages()
    assert http.get(f"{path}/messages?sinceId={plan}").json() == []
    assert http.get(f"{path}/messages?sinceId=x").status_code == 400

    agent = f"{path}/agents/bots/r.1"
    assert http.put(f"{agent}/autopilot").status_code == 400
    assert http.put(f"{agent}/autopilot?enabled=false").json() == {
        "agent": "bots/r.1",
        "topic": "team/v1.2",
        "autoPilotEnabled": False,
    }
    listed = http.get(f"{path}/agents").json()[1]
    keys = "name role active autoPilotEnabled joinedAtRound lastPolledAt registeredAt"
    assert set(listed) == set(keys.split()) and listed["autoPilotEnabled"] is False
    assert http.delete(agent).json()["status"] == "unregistered"
    gone = http.delete(agent)
    assert (gone.status_code, gone.content) == (404, b"")

    assert http.delete(path).json() == {"status": "deleted", "topic": "team/v1.2"}
    assert [http.get(path + rest).status_code for rest in ("", "/messages", "/agents")] == [404] * 3
    with pytest.raises(ToolFailed, match="not found"):
        topic.status()
    again = hub.topic("team/v1.2")
    assert again.messages() == []
    assert again.send("p", "PLAN")["messageId"] > plan


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_checks_host_and_origin(served, route):
    for host in ("evil.test", "127.0.0.1.evil.test", "localhost@evil.test", ""):
        assert served.http.get(route, headers={"Host": host}).status_code == 421
    for origin in ("http://evil.test", "null", "http://127.0.0.1:1"):
        assert served.http.post(route, headers={"Origin": origin}).status_code == 403


def test_beyond_loopback_every_route_needs_the_token(repo):
    token = "a-token-for-this-test"
    flags = ("--host", "0.0.0.0", "--allow-host", "hub.test", "--trust-agents")
    with Served(repo, *flags, env={"ROUNDTABLE_HUB_TOKEN": token}) as served:
        http, bearer = served.http, {"Authorization": f"Bearer {token}"}
        assert "as the password" in served.stderr and token not in served.stderr
        for route in ROUTES:
            for offered in ("", "Bearer wrong", "Basic !", token):
                assert http.get(route, headers={"Authorization": offered}).status_code == 401
        assert http.get("/", auth=("me", token)).status_code == 200
        assert http.get("/api/topics", headers=bearer | {"Host": "hub.test"}).json() == []
        assert http.get("/", headers=bearer | {"Host": "evil.test"}).status_code == 421

        topic = served.connect(headers=bearer).topic("trusted")
        topic.set_breakpoint(atPhase="IN_REVIEW")
        topic.send("p", "PLAN")
        assert topic.approve()["newTopicStatus"] == "IN_REVIEW"
        topic.send("r1", "REJECTION")
        topic.send("p", "REVISION")
        released = http.post("/api/topics/trusted/approve", headers=bearer).json()
        assert released["newTopicStatus"] == "IN_REVIEW"
        assert topic.remove_breakpoint(atPhase="IN_REVIEW")["status"] == "breakpoint_removed"


def test_a_port_that_is_taken_is_named(served):
    done = served.repo.run("serve", "--port", served.url.rpartition(":")[2])
    assert done.returncode == 2 and "another --port" in done.stderr


def test_the_page_shows_markdown_and_no_markup(hub, served, name):
    hostile = "**Bold** <img src=x> ![i](https://e.test/i.png) [j](javascript:alert(1)) <script>"
    hub.topic(name, ['"><b id=x>']).send("p", "PLAN", hostile)
    page = served.http.get(f"/topics/table-{name}")
    body = page.text.partition("<main")[2]
    assert "<strong>Bold</strong> &lt;img src=x&gt;" in body
    assert not re.search(r'<img|<script|href="javascript|<b id', body)
    assert "default-src 'none'" in page.headers["content-security-policy"]


def test_a_release_from_the_page_is_for_the_pause_that_it_showed(hub, served, name):
    topic = hub.topic(name)
    topic.set_breakpoint(atPhase="IN_REVIEW")
    topic.send("p", "PLAN")
    page = served.http.get(f"/topics/table-{name}").text
    form = dict(re.findall(r'name="(key|version|notice)" value="([^"]+)"', page))

    def press():
        address, origin = f"/topics/table-{name}/release", {"Origin": served.url}
        return served.http.post(address, data=form, headers=origin).status_code

    assert (press(), topic.status()) == (303, "IN_REVIEW")
    topic.send("r1", "REJECTION")
    topic.send("p", "REVISION")
    assert (press(), topic.status()) == (409, "BREAKPOINT")


def test_a_long_topic_is_shown_a_page_at_a_time(hub, served, name):
    topic = hub.topic(name)
    first = topic.send("p", "CHAT", "Line 0.")["messageId"]
    # In one commit, which is quicker than 200 calls.
    chats = [SendMessage("p", "CHAT", f"Line {n}.", 0) for n in range(1, 201)]
    store = Store(Repository.discover(served.repo.path))
    Journal(store, f"table-{name}").submit(*with_follow_ups(chats, first))
    page = served.http.get(f"/topics/table-{name}").text
    assert "Line 200." in page and "Line 0." not in page and f"?before={first + 1}" in page
    assert "Line 0." in served.http.get(f"/topics/table-{name}?before={first + 1}").text


def test_the_page_shows_talks_and_plans(repo, panel):
    plan = "# Retry\n\n## Acceptance criteria\n\n- It retries.\n"
    repo.commit({".roundtable/config.yml": panel.config()})
    repo.branch("proposal", {".roundtable/plans/retry.md": plan})
    with ModelServer(usual) as model:
        keys = {"XAI_API_KEY": KEY, "ROUNDTABLE_GROK_XAI_URL": f"{model.url}/chat/completions"}
        with Served(repo, env=keys) as served:
            hub = served.connect()
            hub.roundtable(question="Tabs or <spaces>?", heads="grok")
            assert hub.review_branch()["phase"] == "planning"
            index = served.http.get("/").text
            assert re.findall(r'class="kind">(\w+)<', index) == ["plan", "ask"]
            plan_page, talk_page = (
                served.http.get(link).text for link in re.findall(r'href="(/topics/[^"]+)"', index)
            )
    assert ".roundtable/plans/retry.md" in plan_page
    assert "Tabs or &lt;spaces&gt;?" in talk_page and "<b>grok</b>" in talk_page


@pytest.mark.parametrize("collides", [False, True])
def test_a_renamed_branchs_old_page_takes_no_action_that_would_be_lost(start, panel, collides):
    panel.flags("TTL = 0")
    repo = start({"auth.py": "TTL = 0\n"})
    repo.review()
    repo.run("dismiss", "F1", "--reason", "Intended.")
    if collides:
        repo.branch("fix/ttl", {"auth.py": "TTL = 60\n"})
        repo.review()
        repo.git("checkout", "-q", "work")
    with Served(repo) as served:
        page = served.http.get("/topics/branch-work").text
        form = dict(re.findall(r'name="(key|version|finding)" value="([^"]+)"', page))
        repo.git("branch", "-M", "fix/ttl")
        # Until its next review, the old topic is the branch's record.
        assert served.http.get("/topics/branch-work").status_code == 200
        topic = repo.review()["topic"]

        origin = {"Origin": served.url}
        refused = served.http.post("/topics/branch-work/reopen", data=form, headers=origin)
        assert refused.status_code == 404 and "goes on as fix/ttl" in refused.text
        assert re.findall(r'href="/topics/([^"]+)"', served.http.get("/").text) == [topic]
        repo.git("branch", "work")
        assert served.http.get("/topics/branch-work").status_code == 200


def test_other_work_under_a_renamed_branchs_old_name_keeps_its_page(start, panel):
    repo = start({"auth.py": "TTL = 60\n"})
    repo.review()
    repo.git("branch", "-M", "ttl")
    repo.review()
    repo.git("checkout", "-q", "main")
    repo.branch("work", {"other.py": "x = 1\n"})
    repo.review()
    repo.git("checkout", "-q", "ttl")
    repo.git("branch", "-D", "work")
    repo.commit({"auth.py": "TTL = 90\n"})
    repo.review()
    with Served(repo) as served:
        page = served.http.get("/topics/branch-work")
        assert page.status_code == 200 and "other.py" in page.text
