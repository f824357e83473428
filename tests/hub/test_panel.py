"""The tools that review a branch. The reviewers are scripted: this tests plumbing."""

import os
import re

import pytest

from roundtable_bot.change.repository import Repository
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.local import local_change
from roundtable_bot.reviews.review import review
from tests.hub.support import Served, ToolFailed, until


def test_an_agent_has_its_branch_reviewed_and_answers_a_finding(start, panel):
    panel.flags("TTL = 0")
    repo = start({"auth.py": "TTL = 0\n"})
    with Served(repo) as served:
        hub = served.connect()
        with pytest.raises(ToolFailed, match="has not been reviewed"):
            hub.get_findings()
        report = hub.review_branch()
        assert (report["verdict"], report["reasons"]) == (
            "changes_requested",
            ["F1 is confirmed: TTL = 0"],
        )
        assert hub.get_findings(branch="work")["findings"] == report["findings"]
        answered = hub.answer_finding(findingId="f1", answer="Zero means for ever.")
        repo.git("branch", "-m", "renamed")
        assert hub.get_findings(branch="renamed")["topic"] == "branch-work"
        again = hub.answer_finding(findingId="F1", answer="As I said.", branch="renamed")
        assert again["topic"] == "branch-work"
        repo.git("branch", "-m", "work")
        assert answered["findingStatus"] == "confirmed"
        with pytest.raises(ToolFailed, match="no finding F9"):
            hub.answer_finding(findingId="F9", answer="No.")
        with pytest.raises(ToolFailed, match="git fetch"):
            hub.get_findings(pullRequest=7)

        page = served.http.get("/topics/branch-work").text
        assert "TTL = 0 is wrong." in page and "Zero means for ever." in page
        form = dict(re.findall(r'name="(key|version)" value="([^"]+)"', page))
        form |= {"finding": "F1", "text": "It is fine."}

        def press(action, origin=served.url, **changed):
            address, headers = f"/topics/branch-work/{action}", {"Origin": origin} if origin else {}
            return served.http.post(address, data=form | changed, headers=headers).status_code

        tip = repo.git("rev-parse", "refs/roundtable/local")
        for action in ("dismiss", "reopen", "reply", "delete"):
            assert press(action, key="") == press(action, None) == 403
            assert press(action, "http://elsewhere.test") == 403
            assert press(action, version="an older diff") == 409
        assert press("dismiss", text=" ") == press("reply", text=" ") == press("reopen") == 409
        assert repo.git("rev-parse", "refs/roundtable/local") == tip

        assert press("delete") == 303
        assert "branch-work" not in served.http.get("/").text
        hub.review_branch()
        assert "branch-work" in served.http.get("/").text
        press("delete")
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
    fetched = Store(repository, "refs/remotes/origin/roundtable/log")
    review(Journal(fetched, "pr-7"), job, job.trusted.run())
    repo.git("remote", "add", "origin", str(repo.path))
    with Served(repo) as served:
        assert served.connect().get_findings(pullRequest=7)["findings"][0]["title"] == "TTL = 0"
        page = served.http.get("/topics/pr-7").text
        assert "Upheld by r1, r2, r3" in page and "Delete" not in page


@pytest.mark.parametrize(
    "tool", ["review_branch", pytest.param("roundtable", marks=pytest.mark.stress)]
)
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
        assert ">stopped<" in served.http.get("/").text


def test_the_page_does_not_call_an_unread_change_approved(start):
    repo = start({"a.snap": "x\n"}, ignore=["*.snap"])
    topic = repo.review()["topic"]
    with Served(repo) as served:
        for path in ("/", f"/topics/{topic}"):
            page = served.http.get(path).text
            assert "nothing to review" in page and ">approved<" not in page
