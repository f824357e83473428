"""The action from its event to its outputs, and what it leaves on the runner."""

import base64
import json
import re
import time
from pathlib import Path

import pytest

from roundtable_bot.log.topics import file_of
from tests.support.github.faults import PUSH
from tests.support.hosts.scenes import (
    BUG,
    FIXED,
    HOSTILE,
    open_unseen,
    summary,
)


@pytest.mark.parametrize(
    "started", ["forked", pytest.param("cold", marks=[pytest.mark.cold, pytest.mark.stress])]
)
def test_a_comment_turns_it_red_and_a_fix_turns_it_green(github, panel, tmp_path, started):
    github.may_skip_transport = False
    panel.flags("TTL = 0", suggestion="TTL = 3600")
    pr = open_unseen(github, BUG)

    run = pr.comment("/roundtable review")
    assert run.exit_code == 0, run
    assert pr.comments[0].reactions() == ["eyes"]
    assert [status.state for status in github.status_history(pr.head)] == ["pending", "failure"]
    (thread,) = pr.open_threads()
    assert (thread.path, thread.line) == ("auth.py", 1)
    assert "```suggestion\nTTL = 3600\n```" in thread.body
    assert "Upheld by r1, r2, r3" in thread.body
    assert "Changes requested" in summary(pr) and "Changes requested" in run.summary
    assert pr.labels() == ["roundtable:changes-requested", "roundtable:implementation"]
    assert [run.outputs[name] for name in ("verdict", "findings", "blocking")] == [
        "changes_requested",
        "1",
        "1",
    ]
    assert len(json.loads(Path(run.outputs["sarif-file"]).read_text())["runs"][0]["results"]) == 1

    assert (run.outputs["pull-request"], run.outputs["head"]) == ("1", pr.head)

    run = pr.push(FIXED)
    assert (run.exit_code, run.outputs["verdict"], pr.status().state) == (0, "approved", "success")
    assert pr.open_threads() == []
    assert ["is fixed" in reply.body for reply in thread.replies] == [True]
    assert len(pr.bot_comments()) == 1 and "Approved" in summary(pr)
    assert pr.labels() == ["roundtable:approved", "roundtable:implementation"]

    events = github.clone(tmp_path / "clone").run("log", "pr-1", "--format", "jsonl").stdout
    assert '"verdict":"approved"' in events
    commits = github.remote.git("log", "--format=%ce %s", "roundtable/log").splitlines()
    assert all(re.fullmatch(r"\S+@localhost pr-1: .* \[skip ci\]", line) for line in commits)
    vercel = json.loads(github.remote.read("roundtable/log", "vercel.json"))
    assert vercel == {"git": {"deploymentEnabled": False}}


@pytest.mark.stress
def test_a_dismissed_finding_leaves_the_sarif_file_so_that_its_alert_closes(github, panel):
    panel.flags("TTL = 0")
    run = github.open_pr(BUG).comment("/roundtable dismiss F1 It is meant.")
    assert json.loads(Path(run.outputs["sarif-file"]).read_text())["runs"][0]["results"] == []


def test_a_first_review_takes_under_24_requests_and_more_findings_add_none(github, panel):
    panel.flags("bug")
    counts = []
    for files in (1, 12):
        github.labels.clear()
        pr = open_unseen(github, {f"f{n}.py": "bug\n" for n in range(files)}, fork=True)
        counts.append(len(pr.comment("/roundtable review").requests))
        assert (len(pr.open_threads()), len(pr.reviews)) == (files, 1)
    assert counts[0] == counts[1] < 24


@pytest.mark.stress
def test_enterprise_server_keeps_its_host_and_prefix(github, panel):
    github.enterprise = True
    panel.flags("TTL = 0")
    pr = github.open_pr(BUG)
    pr.push(FIXED)
    assert pr.threads[0].resolved and pr.status().target_url.startswith(github.server_url)
    assert "github.com" not in summary(pr)


def test_other_topics_are_not_downloaded(github, panel):
    github.open_pr(FIXED)
    others = github.remote.git("rev-parse", f"roundtable/log:{file_of('pr-1')}")
    held = []

    def look_into_the_runs_copy():
        (copy,) = (github.runs[-1].folder / "runner_temp").glob("*/log.git")
        listing = ("cat-file", "--batch-all-objects", "--batch-check")
        held.append(github.remote.git(f"--git-dir={copy}", *listing))

    github.faults.hook(PUSH, look_into_the_runs_copy)
    github.open_pr(BUG)
    assert others not in held[0] and held[0].count("commit") == 2


def test_a_crash_sets_the_status_to_error_and_its_traceback_is_defused(github, panel):
    pr = github.open_pr(FIXED)
    # An answer that no server should give: a pull request with none of its fields.
    github.faults.fail("GET .*/pulls/1$", 200, "##[error]", nth=2)
    run = pr.run.event.start()
    assert (run.process.wait(60), pr.status().state) == (1, "error")
    assert "##[" not in (run.folder / "log").read_text()


@pytest.mark.stress
def test_a_cancelled_run_says_so_and_frees_its_turns(github, panel):
    github.hide_ended_runs()
    panel.set(sleeps=60)
    with github.held() as events:
        pr = github.open_pr(FIXED)
    run = events[0].start()
    while len(panel.calls()) < 3:
        assert run.process.poll() is None, run
        time.sleep(0.05)
    run.process.terminate()
    assert (run.wait().exit_code > 0, pr.status().state) == (True, "error")

    panel.set(sleeps=0)
    events[0].deliver()
    assert pr.status().state == "success"


def test_a_run_that_is_cancelled_after_its_turns_does_not_stay_pending(github, panel):
    github.faults.hook("POST .*/issues/1/comments", lambda: github.runs[0].process.terminate())
    assert github.open_pr(FIXED).status().state == "error"


def test_no_secret_is_posted_logged_or_left_on_the_runner(github, panel):
    key = github.secrets["ANTHROPIC_API_KEY"] = "a-key-of-some-length-123"
    panel.flags("TTL = 0", body=f"Leaked: {key} {github.token}")
    secrets = [
        key,
        github.token,
        base64.b64encode(f"x-access-token:{github.token}".encode()).decode(),
    ]
    on_disk = []

    def read_the_runners_disk():
        files = (github.runs[-1].folder / "runner_temp").rglob("*")
        on_disk.extend(f.read_text(errors="replace") for f in files if f.is_file())

    github.faults.hook("POST .*/reviews", read_the_runners_disk)
    pr = github.open_pr(BUG)
    log = github.remote.git("log", "--patch", "roundtable/log")
    shown = "".join([log, pr.threads[0].body, summary(pr), pr.run.output, pr.run.summary, *on_disk])
    assert on_disk and "Leaked" in log
    assert [secret for secret in secrets if secret in shown] == []


def test_model_text_is_no_command_to_the_runner(github, panel):
    panel.flags("TTL = 0", title=HOSTILE, body=HOSTILE)
    panel.set("r3", prints=HOSTILE)
    output = github.open_pr(BUG).run.output
    assert "::error::" in output
    assert not re.search(r"^\s*::(?!\w+ title=Roundtable::)|##\[", output, re.MULTILINE)
