"""A record follows a renamed branch, and a hook's dismissal the commit. Neither sheds a finding."""

import json

import pytest

from tests.audit.logs import Log

BUG, ALARM = "TTL = 0", "DEBUG = 1"


def statuses(repo, *flags):
    return sorted((f["title"], f["status"]) for f in repo.review(*flags)["findings"])


def dismiss(repo, title, *flags):
    findings = json.loads(repo.run("findings", "--format", "json").stdout)["findings"]
    name = next(found["id"] for found in findings if found["title"] == title)
    assert repo.run("dismiss", name, "--reason", "It is meant.", *flags).returncode == 0
    return name


def stage(repo, files):
    repo.write(files)
    repo.git("add", "-A")


def precedents(repo):
    return json.loads(repo.run("precedents", "--format", "json").stdout)


def stop_noticing(panel):
    """Only a finding that is kept can block now: voters still uphold what they are shown."""
    panel.set(*panel.names, flags=[])


@pytest.fixture
def flagged(panel):
    panel.flags(BUG)
    panel.flags(ALARM)


def test_a_renamed_branch_keeps_its_record_and_pays_nothing(start, panel, flagged):
    repo = start({"a.py": f"{BUG}\n", "b.py": f"{ALARM}\n"})
    repo.review()
    panel.new_calls()
    repo.git("branch", "-m", "halfway")
    repo.git("branch", "-m", "fix/ttl")
    alarm = dismiss(repo, ALARM)
    kept = [(ALARM, "dismissed"), (BUG, "confirmed")]
    assert statuses(repo) == statuses(repo) == kept and not panel.new_calls()
    assert len(precedents(repo)) == 1
    assert json.loads(repo.run("stats", "--format", "json").stdout)["verdicts"] == {
        "changes_requested": 1
    }

    repo.run("reopen", alarm, "--topic", "fix/ttl")
    repo.git("branch", "-m", "work")
    assert statuses(repo) == [(ALARM, "confirmed"), (BUG, "confirmed")]
    assert not panel.new_calls() and not precedents(repo)
    assert repo.run("verify").returncode == 0


def test_a_new_name_finds_the_record_and_not_the_pass_of_the_names_last_owner(start, flagged):
    repo = start({"a.py": f"{BUG}\n"})
    repo.review()
    repo.git("checkout", "-q", "main")
    repo.branch("taken", {"b.py": "pass\n"})
    assert repo.review()["verdict"] == "approved"
    repo.git("checkout", "-q", "main")
    repo.git("branch", "-m", "work", "fix/ttl")
    assert repo.run("findings", "fix/ttl").returncode == 1
    assert BUG in repo.run("explain", "fix/ttl", "F1").stdout
    assert BUG in repo.run("log", "fix/ttl").stdout
    assert "Those that stand: F1" in repo.run("fix", "--topic", "fix/ttl", "F9").stderr
    repo.git("branch", "-M", "fix/ttl", "taken")
    assert repo.run("findings", "taken").returncode == 1
    assert repo.run("dismiss", "F1", "--reason", "Meant.", "--topic", "taken").returncode == 0
    repo.git("checkout", "-q", "taken")
    assert statuses(repo) == [(BUG, "dismissed")]


def test_branches_that_swap_names_keep_their_own_findings(start, panel, flagged):
    repo = start({"a.py": f"{BUG}\n", "b.py": f"{ALARM}\n"})
    repo.review()
    dismiss(repo, ALARM)
    repo.git("checkout", "-q", "main")
    repo.branch("other", {"b.py": f"{ALARM}\n"})
    repo.review()
    stop_noticing(panel)
    for names in (("work", "spare"), ("other", "work"), ("spare", "other")):
        repo.git("branch", "-m", *names)

    # The dismissal that the name `work` has does not close what stood on this branch.
    assert statuses(repo) == [(ALARM, "confirmed"), (ALARM, "dismissed"), (BUG, "fixed")]
    repo.git("checkout", "-q", "other")
    assert "Run `roundtable-bot local` first" in repo.run("dismiss", "F1", "--reason", "x").stderr
    assert statuses(repo) == statuses(repo) == [(ALARM, "confirmed"), (BUG, "confirmed")]
    assert "joined" in repo.run("explain", "F2").stdout and repo.run("verify").returncode == 0


def test_other_work_under_the_old_name_takes_nothing_from_the_renamed_branch(start, panel, flagged):
    plan = {".roundtable/plans/retry.md": "# Retry\n\n## Acceptance criteria\n\n- It retries.\n"}
    repo = start({"a.py": f"{BUG}\n"}, base=plan)
    repo.review("--plan", "retry")
    repo.git("branch", "-m", "renamed")
    repo.git("checkout", "-q", "main")
    repo.branch("work", {"a.py": "pass\n"})
    assert repo.review("--plan", "none")["exit"] == 0

    repo.git("checkout", "-q", "renamed")
    panel.new_calls()
    report = repo.review()
    assert (report["exit"], report["plan"]["name"], panel.new_calls()) == (1, "retry", [])


def test_reviews_in_the_second_of_the_rename_are_not_lost(start, panel, flagged):
    repo = start({"other.py": "pass\n"})
    repo.review()
    repo.git("checkout", "-q", "main")
    repo.branch("bug", {"a.py": f"{BUG}\n"})
    repo.git("branch", "-M", "work")
    repo.review()
    log = Log(repo, "branch-work")
    log.forge([{**event, "at": "2026-01-01T00:00:00.500Z"} for event in log.events])
    repo.env = {**repo.env, "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z"}
    repo.git("branch", "-m", "renamed")
    stop_noticing(panel)
    assert statuses(repo) == [(BUG, "confirmed")]


def test_a_dismissal_at_the_hook_holds_at_the_push_for_those_lines_alone(start, panel, flagged):
    repo = start({"other.py": "pass\n"}, checks=["conflicts"])
    conflict = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n"
    stage(repo, {"b.py": f"{ALARM}\n", "sample.txt": conflict})
    for found in repo.review("--staged")["findings"]:
        dismiss(repo, found["title"])
    repo.git("commit", "-q", "--amend", "-m", "Amended")
    repo.commit({"b.py": f"import os\n{ALARM}\n"})
    report = repo.review()
    assert report["exit"] == 0 and [f["status"] for f in report["findings"]] == ["dismissed"] * 2
    assert len(precedents(repo)) == 2

    repo.commit({"copy.py": f"{ALARM}\n"})
    assert [f["path"] for f in repo.review()["findings"] if not f["dismissal"]] == ["copy.py"]
    repo.commit({"copy.py": None})
    name = next(
        f["id"] for f in repo.review()["findings"] if f["path"] == "b.py" and f["dismissal"]
    )
    assert repo.run("reopen", name).returncode == 0
    assert repo.review()["exit"] == 1 and repo.run("verify").returncode == 0


def test_hooks_on_one_commit_keep_the_branches_apart(start, panel, flagged):
    repo = start(None)
    stage(repo, {"b.py": f"if testing:\n{ALARM}\n"})
    hook = repo.review("--staged")["topic"]
    dismiss(repo, ALARM)
    repo.commit({})
    repo.git("checkout", "-q", "-b", "other", "main")
    stage(repo, {"c.py": "pass\n"})
    assert repo.review("--staged")["topic"] == hook
    repo.commit({"b.py": f"if live:\n{ALARM}\n"})
    assert statuses(repo) == [(ALARM, "confirmed")]

    repo.git("checkout", "-q", "--detach", "work")
    assert statuses(repo) == [(ALARM, "dismissed")]


def test_the_hook_answers_a_finding_of_the_branch_until_it_is_reopened(start, panel, flagged):
    repo = start({"b.py": f"{ALARM}\n"})
    repo.review()
    repo.write({"b.py": f"{ALARM}  # on purpose\n"})
    repo.review("--uncommitted")
    dismiss(repo, ALARM)
    stage(repo, {})
    hook = repo.review("--staged")
    assert hook["exit"] == 0
    repo.commit({})
    assert statuses(repo) == [(ALARM, "dismissed")]

    assert repo.run("reopen", "F1", "--topic", hook["topic"]).returncode == 0
    assert statuses(repo) == statuses(repo, "--topic", "fresh") == [(ALARM, "confirmed")]
    assert repo.run("verify").returncode == 0


def test_an_approval_under_the_old_name_ends_with_a_reopening(start, flagged):
    repo = start({"a.py": f"{BUG}\n"})
    repo.review()
    dismiss(repo, BUG)
    repo.git("branch", "-m", "renamed")
    repo.review()
    assert repo.run("verify", "--commit", "HEAD").returncode == 0
    repo.run("reopen", "F1")
    assert repo.run("verify", "--commit", "HEAD").returncode == 1


def test_reopening_on_the_branch_undoes_the_dismissal_at_the_hook(start, flagged):
    repo = start(None)
    stage(repo, {"a.py": f"{BUG}\n"})
    repo.review("--staged")
    dismiss(repo, BUG)
    repo.commit({})
    repo.review()
    repo.run("reopen", "F1")
    assert repo.run("verify", "--commit", "HEAD").returncode == 1
    assert statuses(repo, "--topic", "fresh") == [(BUG, "confirmed")] and not precedents(repo)

    dismiss(repo, BUG)
    assert statuses(repo) == [(BUG, "dismissed")] and repo.run("verify").returncode == 0


def test_a_dismissal_on_a_copy_does_not_reach_the_original(start, flagged):
    repo = start({"a.py": f"{BUG}\n"})
    repo.review()
    repo.git("branch", "-c", "copy")
    repo.git("checkout", "-q", "copy")
    assert "Run `roundtable-bot local` first" in repo.run("dismiss", "F1", "--reason", "x").stderr
    repo.review()
    dismiss(repo, BUG)
    repo.git("checkout", "-q", "work")
    assert statuses(repo) == [(BUG, "confirmed")]
