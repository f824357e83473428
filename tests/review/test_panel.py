"""Seats that disagree, fail, hang or cost too much."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.support.model_server import CUT, Fail, ModelServer, Say
from tests.support.repos import BIN

FINDING = {"path": "a.py", "line": 1, "severity": "high", "title": "Overflow", "body": "It wraps."}
CHANGE = {"a.py": "x = 1\ny = 2\n"}


def seats(report):
    return {seat["name"]: seat["status"] for seat in report["seats"]}


def test_a_lone_finding_goes_unsigned_to_everyone(start, panel):
    panel.set("r1", raises=[FINDING], votes="uphold")
    panel.set("r2", "r3", votes="refute")
    report = start(CHANGE).review()
    (finding,) = report["findings"]
    assert (report["exit"], report["rounds"], finding["status"]) == (0, 2, "cleared")
    assert (finding["upheld_by"], finding["refuted_by"]) == (["r1"], ["r2", "r3"])
    assert all("Overflow" not in call["prompt"] for call in panel.calls("review"))
    votes = [call for call in panel.calls("vote") if call["seat"] != "r1"]
    assert [call["round"] for call in votes] == [2, 2]
    assert all("r1" not in call["prompt"] + json.dumps(call["findings"]) for call in votes)


@pytest.mark.parametrize(
    ("place", "shown"),
    [
        ({"path": "nowhere.py"}, (None, None)),
        ({"path": 7, "line": [1]}, (None, None)),
        ({"path": "../../etc/passwd"}, (None, None)),
        ({"line": 900}, ("a.py", None)),
        ({"line": "first", "suggestion": "x = 2"}, ("a.py", None)),
    ],
)
def test_a_bad_place_does_not_lose_a_finding(start, panel, place, shown):
    panel.set(raises=[{**FINDING, **place}])
    (finding,) = start(CHANGE).review()["findings"]
    assert (finding["path"], finding["line"], finding["status"]) == (*shown, "confirmed")
    assert finding["suggestion"] is None


def test_a_fenced_reply_is_read_and_a_broken_one_is_no_approval(start, panel):
    panel.set("r1", prints='Hello!\n```json\n{"findings": []}\n```')
    panel.set("r2", prints='{"findings": [{"title": "cut of')
    panel.set("r3", prints="It all looks fine to me.")
    report = start(CHANGE).review()
    assert (report["exit"], seats(report)) == (
        3,
        {"r1": "approved", "r2": "failed", "r3": "failed"},
    )
    assert sorted(call["seat"] for call in panel.calls()) == ["r1", "r2", "r2", "r3", "r3"]


@pytest.mark.parametrize("votes", [[], [{"id": "F1", "vote": "maybe", "reason": ""}]])
def test_a_missing_vote_is_a_failure_and_clears_nothing(start, panel, votes):
    panel.set("r1", raises=[FINDING])
    panel.set("r2", "r3", replies={"vote": [{"votes": votes}]})
    report = start(CHANGE).review()
    assert (report["findings"][0]["status"], seats(report)["r2"]) == ("disputed", "failed")


def test_failures_are_named_and_only_they_are_retried(start, panel):
    panel.set("r2", fails=True)
    panel.set("r3", prints="")
    repo = start(CHANGE)
    done = repo.run("local")
    assert done.returncode == 3
    assert all(text in done.stdout for text in ("Incomplete", "r2 failed", "quota", "r3 failed"))
    panel.forget()
    panel.new_calls()
    assert repo.review()["exit"] == 0
    assert sorted(call["seat"] for call in panel.new_calls()) == ["r2", "r3"]


def test_a_blocker_survives_a_failed_moderator(start, panel):
    panel.set(raises=[FINDING])
    panel.set("chair", fails=True)
    report = start(CHANGE, moderator=panel.seat("chair")).review()
    assert (report["exit"], report["findings"][0]["status"]) == (1, "confirmed")
    assert report["warnings"][0].startswith("chair failed")


def test_a_review_in_japanese(start, panel):
    texts = [
        ("ゼロ除算が発生する", "件数がゼロのとき、平均の計算でゼロ除算が発生します。"),
        ("ゼロ除算の恐れ", "件数がゼロの場合、平均の計算でゼロ除算になります。"),
        ("パスワードがログに出る", "認証情報が平文のままログへ書き込まれます。"),
    ]
    for seat, (title, body), line in zip(panel.names, texts, (1, 1, 2), strict=True):
        panel.set(seat, raises=[{**FINDING, "title": title, "body": body, "line": line}])
    report = start(CHANGE, language="Japanese", moderator=panel.seat("chair")).review()
    assert [(f["line"], f["status"]) for f in report["findings"]] == [
        (1, "confirmed"),
        (2, "confirmed"),
    ]
    assert report["findings"][1]["body"] == texts[2][1]
    assert {call["task"] for call in panel.calls()} == {"review", "merge", "vote"}
    assert all("in Japanese" in call["prompt"] for call in panel.calls())


def test_a_token_cap_counts_retries_and_keeps_what_was_found(start, panel):
    panel.set(adds={"tokens": 9000})
    panel.set("r1", raises=[FINDING])
    panel.set("r2", replies={"review": [{"findings": "none"}]})
    report = start(CHANGE, budget_tokens=20_000, moderator=panel.seat("chair")).review()
    assert (len(panel.calls()), report["tokens"]) == (2, 18_000)
    assert [finding["title"] for finding in report["findings"]] == ["Overflow"]
    assert any("budget stopped" in reason for reason in report["reasons"])


def test_a_token_cap_holds_for_an_api(repo):
    repo.commit({".roundtable/config.yml": "budget_tokens: 20000\nmodel: openai:local\n"})
    repo.branch("work", CHANGE)
    with ModelServer(lambda call: Say({"findings": []}, tokens=(8000, 1000))) as server:
        report = repo.review(env=server.environ)
    assert (report["exit"], len(server.calls), report["tokens"]) == (3, 2, 18_000)


def test_a_hung_seat_times_out_by_name(start, panel):
    panel.set("r2", "r3", sleeps=600)
    report = start(CHANGE, timeout_seconds=2).review()
    assert (report["exit"], "timed out after 2 seconds" in report["seats"][2]["error"]) == (3, True)


def default_panel(call):
    if "You are the moderator" in call.prompt:
        return {"summary": "It sets two numbers.", "duplicates": []}
    if "Vote on the findings" in call.prompt:
        return {"votes": [{"id": "F1", "vote": "uphold", "reason": "It does wrap."}]}
    return {"findings": [FINDING] if "What an attacker" in call.prompt else []}


def test_the_default_panel_needs_only_a_key(repo):
    repo.branch("work", CHANGE)
    with ModelServer(default_panel) as server:
        report = repo.review(env=server.environ)
    assert seats(report) == dict.fromkeys(("correctness", "security", "design"), "rejected")
    assert (report["summary"], len(server.calls)) == ("It sets two numbers.", 7)
    assert report["cost_usd"] > 0


@pytest.mark.parametrize("fault", [Fail(401), CUT, Say("I will not.", stop="refusal")])
def test_an_api_fault_never_approves(repo, fault, monkeypatch):
    monkeypatch.setattr("roundtable_bot.seats.api.retries._ERROR_PAUSE_SECONDS", (0, 0))
    repo.branch("work", CHANGE)
    with ModelServer(lambda call: fault) as server:
        report = repo.review(env=server.environ)
    assert (report["exit"], set(seats(report).values())) == (3, {"failed"})


def test_with_no_model_the_checks_run_and_it_says_how_to_seat_one(repo):
    repo.branch("work", CHANGE)
    done = repo.run("local")
    assert (done.returncode, "ANTHROPIC_API_KEY" in done.stdout) == (3, True)
    repo.commit({"a.py": "print(undefined)\n"})
    assert repo.review()["exit"] == 1


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def begin(repo):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([BIN / "roundtable-bot", "local"], cwd=repo.path, env=repo.env, **pipes)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_loses_no_turn_and_leaves_no_child(start, panel, stop):
    panel.set("r3", sleeps=600)
    repo = start(CHANGE)
    process = begin(repo)
    wait_for(lambda: len(panel.calls()) == 3)
    wait_for(
        lambda: repo.run("log", "branch-work", "--format=jsonl").stdout.count("PatchesRead") == 2
    )
    process.send_signal(stop)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode in (130, -signal.SIGKILL), "Traceback" in errors) == (True, False)
    pids = [call["pid"] for call in panel.new_calls()]
    wait_for(lambda: not any(map(is_running, pids)))

    panel.forget()
    assert repo.review()["exit"] == 0
    assert [call["seat"] for call in panel.new_calls()] == ["r3"]


def test_runs_at_once_pay_for_each_turn_once(start, panel):
    panel.set(sleeps=1)
    repo = start(CHANGE)
    processes = [begin(repo) for _ in range(4)]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0] * 4
    assert len(panel.calls()) == 3


def test_a_run_overtaken_by_another_change_gives_no_verdict(start, panel):
    panel.set(sleeps=4)
    repo = start(CHANGE)
    slow = begin(repo)
    wait_for(lambda: len(panel.calls()) == 3)
    slow.send_signal(signal.SIGSTOP)
    panel.forget()
    repo.commit({"a.py": "x = 2\n"})
    assert repo.review()["exit"] == 0
    slow.send_signal(signal.SIGCONT)
    output, errors = slow.communicate()
    assert (slow.returncode, output, "Another run" in errors) == (3, "", True)


@pytest.mark.parametrize("first", [{"fails": True}, {"adds": {}}])
def test_a_first_call_that_names_no_cost_does_not_open_the_budget(start, panel, first):
    panel.names += ["r4", "r5"]
    panel.set(adds={"cost_usd": 0.6})
    panel.set("r1", **first)
    report = start(CHANGE, budget_usd=1).review()
    assert (report["exit"], report["cost_usd"]) == (3, 0.6)


def test_voters_get_the_file_of_a_finding_outside_its_hunks(start, panel):
    text = "".join(f"line {n}\n" for n in range(40))
    panel.set("r1", raises=[{**FINDING, "path": "z.txt", "line": 2}])
    files = {"a.txt": "x" * 990 + "\n", "z.txt": text + "more\n"}
    start(files, base={"z.txt": text}, batch_chars=1000).review()
    assert [call["files"][-1]["path"] for call in panel.calls("vote")] == ["z.txt"] * 3
