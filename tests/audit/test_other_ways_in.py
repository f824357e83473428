"""Logs that the action, the hub and a talk wrote."""

import json

from tests.hub.support import Topic, connected, stdio
from tests.support.github.fixtures import github
from tests.support.hosts.scenes import BUG, configure
from tests.support.repos import Repo

__all__ = ["github"]

REASON = "The gateway expires tokens."


def test_a_clone_checks_what_happened_on_github(github, panel, cli, repo, tmp_path):
    configure(github, panel)
    panel.flags("TTL = 0", title="Session token never expires")
    first = github.open_pr(BUG)
    first.comment(f"/roundtable dismiss F1 {REASON}", by="maintainer")
    second = github.open_pr({"session.py": "TTL = 0\n"})
    assert [REASON in call["prompt"] for call in panel.new_calls("vote")] == [True] * 3

    repo.git("clone", "-q", str(github.remote.path), str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone", repo.env)
    for pr, code in ((first, 0), (second, 1)):
        clone.git("fetch", "-q", "origin", f"refs/pull/{pr.number}/head")
        assert cli(clone, "verify", f"pr-{pr.number}", "--commit", "FETCH_HEAD").code == code
    assert "P1: F1 in pr-1" in cli(clone, "explain", f"pr-{second.number}", "F1").out
    assert "github/P1" in cli(clone, "precedents").out

    second.comment("/roundtable retire P1", by="maintainer")
    clone.git("fetch", "-q")
    assert "no precedents" in cli(clone, "precedents").out
    assert cli(clone, "verify").code == 0


def test_a_branch_that_is_renamed_after_a_pull_request_does_not_hide_it(github, panel, tmp_path):
    configure(github, panel)
    panel.flags("TTL = 0")
    github.open_pr(BUG)
    clone = github.clone(tmp_path / "clone")
    clone.branch("work", {"b.py": "b = 1\n"})
    assert clone.review()["verdict"] == "approved"
    clone.git("branch", "-m", "pr-1")

    assert clone.run("findings", "pr-1").returncode == 1
    assert all("TTL = 0" in clone.run(command, "pr-1").stdout for command in ("log", "explain"))
    assert "Those that stand: F1" in clone.run("fix", "pr-1", "F9").stderr
    assert "is on GitHub" in clone.run("dismiss", "F1", "--reason", "No.", "--topic", "pr-1").stderr
    assert clone.run("findings").returncode == 0


def test_tables_and_talks_are_listed_shown_and_verified(repo, panel, cli):
    with connected(stdio(repo)) as client:
        client.create_topic(name="login", description="Add a login.")
        Topic(client, "login").join("p", "planner")
    repo.commit({".roundtable/config.yml": panel.config()})
    panel.set(replies={"speak": [{"text": "Use a queue."}]})
    done = repo.run("ask", "Queue or cron?", "--config", ".roundtable/config.yml")
    assert done.returncode == 0, done.stderr

    topics = {r["kind"]: r["topic"] for r in json.loads(cli(repo, "log", "--format", "json").out)}
    assert "Add a login." in cli(repo, "log", topics["table"]).out
    assert "Use a queue." in cli(repo, "explain", topics["talk"]).out
    assert cli(repo, "verify").code == 0
    seats = json.loads(cli(repo, "stats", "--format", "json").out)["seats"]
    assert {"r1", "r2", "r3"} <= {row["seat"] for row in seats if row["turns"]}
