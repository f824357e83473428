"""The page of a table, in headless Chromium."""

import pytest

from tests.hub.support import Served, Topic, until
from tests.support.browser import browsing, open_export, photograph, top_of
from tests.support.namespace import isolated

pytestmark = pytest.mark.conformance

PLAN = """Limit failed logins to **five a minute** for each account.

1. Count failures in `auth/limits.py`, in the session store.
2. Answer `429` with `Retry-After` once the limit is reached."""
OBJECTION = """A limit by account alone lets anyone lock a person out. Count by address too:

```python
key = (account.id, request.client.host)
```"""
HOSTILE = (
    "<script>document.title='owned'</script><img src=x onerror=alert(1)> ![x](http://127.0.0.1:9/x)"
    "\n\n| a | b |\n|:-:|--:|\n| 1 | 2 |\n\n" + "long" * 200
)


def planned(hub):
    hub.create_topic(
        name="login-rate-limit",
        description="Slow down password guessing without locking people out.",
        phases="PLANNING,IMPLEMENTATION,DOCS",
    )
    topic = Topic(hub, "login-rate-limit")
    topic.join("claude-planner", "planner")
    topic.join("codex-reviewer")
    topic.join("cursor-auditor", "security")
    topic.set_breakpoint(atPhase="APPROVED")
    topic.send("claude-planner", "PLAN", PLAN)
    topic.send("cursor-auditor", "REJECTION", OBJECTION)
    topic.send("claude-planner", "REVISION", "Failures now count by account **and** address.")
    topic.send("codex-reviewer", "APPROVAL", "The session store already expires its keys. Good.")
    return topic


@isolated
def test_a_person_watches_and_steers_by_keyboard(start, panel, env):
    panel.flags(
        "TTL = 0", by=["r1"], title="Sessions expire at once", body="A `TTL` of 0 ends each."
    )
    repo = start({"auth.py": "TTL = 0\n"})
    with Served(repo) as served, browsing(repo, served.url) as page:
        page.goto("/")
        photograph(page, "empty")
        hub = served.connect()
        hub.review_branch()
        done = hub.topic("docs/installation", phases="DRAFT")
        done.send("p", "PLAN")
        done.send("r1", "APPROVAL")
        hub.topic("export-to-csv", description="Stream reports as CSV.").send("p", "PLAN")
        topic = planned(hub)

        page.get_by_role("link", name="login-rate-limit").press("Enter")
        page.get_by_text("Good.").wait_for()
        photograph(page, "reviewing")
        topic.send("cursor-auditor", "APPROVAL", "That closes the lock-out.")
        page.get_by_role("button", name="Release the breakpoint").wait_for()
        photograph(page, "paused")
        page.goto("/")
        assert page.title().startswith("(1)")
        photograph(page, "topics")
        page.keyboard.press("/")
        page.keyboard.type("changes")
        page.locator("#table-export-to-csv").wait_for(state="detached")
        assert page.evaluate("document.activeElement.value") == "changes"
        page.get_by_role("link", name="work").click()
        page.get_by_text("r2 checked the code.").first.wait_for()

        page.goto("/topics/table-login-rate-limit")
        page.get_by_role("button", name="Release the breakpoint").press("Enter")
        page.get_by_text("Phase IMPLEMENTATION begins").wait_for()
        page.get_by_role("switch", name="codex-reviewer").press("Space")
        page.get_by_role("switch", name="codex-reviewer", checked=False).wait_for()
        assert "codex-reviewer" in page.evaluate("document.activeElement.ariaLabel")
        assert topic.auto_pilot(agentName="codex-reviewer").startswith("STOP.")

        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("button", name="Unregister codex-reviewer").click()
        questions = []
        page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
        page.get_by_role("button", name="Unregister cursor-auditor").click()
        page.locator("#agent-cursor-auditor").wait_for(state="detached")
        assert [a["name"] for a in topic.list_agents()] == ["claude-planner", "codex-reviewer"]
        page.get_by_role("button", name="Remove the breakpoint").click()
        page.locator("#breakpoints").wait_for(state="detached")
        page.goto("/")
        page.get_by_role("button", name="Delete login-rate-limit").click()
        page.locator("#table-login-rate-limit").wait_for(state="detached")
        assert "history keeps" in questions[-1]


@isolated
def test_news_arrives_without_moving_the_reader_or_running_as_code(repo, env):
    with Served(repo) as served, browsing(repo, served.url) as page:
        topic = served.connect().topic("<b>t</b>")
        for number in range(20):
            topic.send("p", "CHAT", f"Line {number}.")
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto("/")
        page.get_by_role("link", name="<b>t</b>").click()
        line = page.get_by_text("Line 9.")
        line.scroll_into_view_if_needed()
        line.select_text()
        before = line.bounding_box()["y"]
        assert page.evaluate("scrollY") > 0

        topic.join("<i>newcomer</i>")
        topic.send("r1", "CHAT", HOSTILE)
        page.get_by_text("document.title").wait_for()
        assert line.bounding_box()["y"] == pytest.approx(before, abs=1)
        assert page.evaluate("getSelection().toString()").strip() == "Line 9."
        assert page.locator("main script, main img, main i").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
        topic.send("p", "CHAT", "The last word.")
        until(lambda: page.get_by_text("The last word.").bounding_box()["y"] < 700)


@isolated
def test_each_press_does_one_thing_and_the_feed_tells_of_it(repo):
    wide = "| Step | Owner | Risk | Way back |\n|-|-|-|-|\n" + "| Move the old accounts " * 4 + "|"
    with Served(repo) as served, browsing(repo, served.url, refusals=1) as page:
        hub = served.connect()
        topic = hub.topic("ship", phases="ONLY")
        for status in ("APPROVED", "COMPLETED"):
            topic.set_breakpoint(atPhase=status)
        topic.send("p", "PLAN", f"- [x] Design\n- [ ] Build\n\n{wide}")
        topic.send("r1", "APPROVAL")
        page.goto("/topics/table-ship")
        assert [box.is_checked() for box in page.get_by_role("checkbox").all()] == [True, False]

        page.get_by_role("switch", name="r1").dblclick(delay=100)
        page.get_by_role("switch", name="r1", checked=False).wait_for()
        release = page.get_by_role("button", name="Release the breakpoint")
        release.hover()
        page.mouse.down()
        page.mouse.up()
        # The second click of a slow pair, which lands on the next breakpoint's button.
        page.get_by_text("Every phase is approved. Release it").wait_for()
        page.wait_for_timeout(600)
        release.hover()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        page.wait_for_timeout(300)
        assert topic.status() == "BREAKPOINT"
        assert topic.auto_pilot(agentName="r1").startswith("STOP.")

        page.set_viewport_size({"width": 375, "height": 700})
        assert top_of(page, "#feed") < top_of(page, "#side")
        assert page.locator("td").first.bounding_box()["width"] > 120
        release.focus()
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
        page.get_by_text("The topic is completed.").wait_for()
        assert "The topic is completed." in page.evaluate("document.activeElement.innerText")
        assert page.evaluate("document.activeElement.className") == "system"
        assert page.locator("#toast").inner_text() == ""
        for _ in ("the page", "its export"):
            assert page.get_by_text("was released by a person").count() == 2
            assert page.locator("td").count() == 4
            open_export(page, repo, "table-ship")

        slow = hub.topic("slow", ["r1", "r2"], roundTimeoutSeconds=1)
        slow.send("p", "PLAN")
        until(lambda: slow.status() == "REVISION_REQUESTED")
        for reviewer in ("r1", "r2"):
            slow.send(reviewer, "APPROVAL")
        page.goto("/topics/table-slow")
        page.get_by_role("img", name="0/2 approve").wait_for()
        assert page.get_by_text("late: not counted").count() == 2
        assert repo.run("log", "table-slow").stdout.count("too late to count") == 2
        photograph(page, "late")

        def replace_and_accept(dialog):
            served.http.delete("/api/topics/slow")
            hub.topic("slow")
            dialog.accept()

        page.once("dialog", replace_and_accept)
        page.get_by_role("button", name="Delete slow").click()
        page.get_by_text("This topic was replaced").wait_for()
        assert slow.status() == "WAITING_FOR_INPUT"
