"""The slips of an ordinary day at the terminal."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.support.repos import BIN


def launch(repo, *args, **streams):
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **streams}
    command = [BIN / "roundtable-bot", *args]
    return subprocess.Popen(command, cwd=repo.path, env=repo.env, text=True, **streams)


def test_edits_that_are_left_out_are_mentioned(start):
    repo = start({"a.py": "x = 1\n"})
    repo.write({"scratch.txt": "Not tracked.\n"})
    assert "left out" not in repo.run("local").stderr
    repo.write({"a.py": "x = 22\n"})
    assert "local --uncommitted --base main" in repo.run("local").stderr
    assert "left out" not in repo.run("local", "--uncommitted", "--base", "main").stderr


def test_looking_for_edits_runs_no_filter(start, tmp_path):
    repo, mark = start({"a.py": "x = 1\n", ".gitattributes": "* filter=own\n"}), tmp_path / "ran"
    repo.git("config", "filter.own.clean", f"echo > {mark}; cat")
    repo.git("config", "filter.own.required", "true")
    repo.write({"a.py": "x = 2\n"})
    assert ("left out" in repo.run("local").stderr, mark.exists()) == (True, False)


def test_the_push_hook_does_not_pass_a_branch_that_it_did_not_review(start, panel):
    panel.flags("TTL = 0")
    repo, pushing = start({"a.py": "TTL = 0\n"}), {"PRE_COMMIT_LOCAL_BRANCH": "refs/heads/work"}
    assert repo.run("local", env=pushing).returncode == 1
    repo.git("checkout", "-q", "main")
    done = repo.run("local", env=pushing)
    assert (done.returncode, "You are pushing work" in done.stderr) == (2, True)


def test_a_review_is_found_by_its_branch(start, panel):
    panel.flags("TTL = 0")
    repo = start({"a.py": "TTL = 0\n"})
    repo.git("branch", "-m", "fix/login")
    topic = repo.review()["topic"]
    whole, one = repo.run("explain", topic).stdout, repo.run("explain", topic, "F1").stdout
    assert "F1 is confirmed" in one
    assert repo.run("explain").stdout == repo.run("explain", "fix/login").stdout == whole
    assert repo.run("explain", "F1").stdout == one
    assert repo.run("log", "fix/login").stdout == repo.run("log", topic).stdout
    assert repo.run("log", "fix/other").returncode == 2


@pytest.mark.parametrize(
    ("args", "stream"),
    [(("local",), "stdout"), (("local", "--format", "json"), "stdout"), (("local",), "stderr")],
)
def test_a_closed_pipe_is_no_verdict(repo, args, stream):
    reader, writer = os.pipe()
    os.close(reader)
    running = launch(repo, *args, **{stream: writer})
    os.close(writer)
    _, said = running.communicate()
    assert (running.returncode, "Error" in (said or "")) == (141, False)


def test_a_report_that_cannot_be_written_is_an_error(repo):
    with (repo.path / "README.md").open() as read_only:
        running = launch(repo, "local", "--format", "json", stdout=read_only)
    _, said = running.communicate()
    assert (running.returncode, "error: " in said, "Exception" in said) == (3, True, False)


def test_an_interrupted_run_says_how_to_go_on(start, panel):
    panel.set(sleeps=60)
    running = launch(start({"a.py": "x = 1\n"}), "local")
    while not any((panel.folder / "calls").iterdir()) and running.poll() is None:
        time.sleep(0.05)
    running.send_signal(signal.SIGINT)
    _, said = running.communicate()
    assert (running.returncode, "Finished turns are kept" in said) == (130, True)


def test_doctor_looks_for_scripts_where_they_would_run(repo):
    commands = {
        "good": ["sh", "tools/old.sh"],
        "new": ["sh", "tools/new.sh"],
        "plain": ["./tools/old.sh"],
        "gone": ["./gone"],
    }
    config = json.dumps({"seats": [{"name": name, "command": c} for name, c in commands.items()]})
    repo.commit({".roundtable/config.yml": config, "tools/old.sh": "cat\n"})
    repo.branch("work", {"tools/new.sh": "cat\n"})
    done = repo.run("doctor")
    assert (done.returncode, "good (command): its program is there" in done.stdout) == (3, True)
    for words in (
        "tools/new.sh is not on the base",
        "./gone is not on",
        "old.sh is not executable",
    ):
        assert words in done.stdout
    on_disk = repo.run("doctor", "--config", ".roundtable/config.yml").stdout
    for words in (
        "new (command): its program is there",
        f"no {repo.path / 'gone'}",
        "old.sh is not executable",
    ):
        assert words in on_disk


def test_a_plan_merged_by_fast_forward_is_not_credited_to_the_planner(repo, panel):
    panel.set("planner", replies={"speak": [{"text": "# Retry\n\n## Acceptance criteria\n- Yes"}]})
    repo.git("config", "user.name", "Maintainer")
    repo.commit({".roundtable/config.yml": panel.config(planner=panel.seat("planner"))})
    repo.run("plan", "Retry")
    repo.branch("work", {"a.py": "x = 1\n"})
    assert "Merge the plan" in repo.run("local", "--plan", "retry").stdout
    repo.git("branch", "--force", "main", "roundtable/plan/retry")
    repo.review("--plan", "retry")
    assert "Maintainer merged it" in repo.run("explain", "plan-retry").stdout


def test_a_staged_merge_answers_only_for_its_own_changes(start, panel):
    panel.flags("TTL = 0")
    repo = start({"a.py": "a = 2\n"}, base={"a.py": "a = 1\n"}, checks=["syntax"])
    repo.git("checkout", "-q", "main")
    repo.commit({"a.py": "a = 3\n", "theirs.py": "TTL = 0\n"})
    repo.git("checkout", "-q", "work")
    repo.git("merge", "--no-commit", "-X", "ours", "main")
    repo.write({"a.py": "a = (\n"})
    repo.git("add", "a.py")
    found = repo.review("--staged")["findings"]
    assert [(finding["path"], finding["check"]) for finding in found] == [("a.py", "syntax")]
