"""The relay seat, through the commands that its answerer uses."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.evaluation.conftest import Lab
from tests.support.repos import BIN

NOTHING = {"findings": [], "votes": []}


def relay(name, **keys):
    return {"name": name, "model": "relay", **keys}


def raises(title, line=1):
    finding = {"path": "app.py", "line": line, "title": title, "body": title, "severity": "high"}
    return {"findings": [finding]}


def waiting(repo, *args):
    return json.loads(repo.run("turns", "--format", "json", *args).stdout)


def answer(repo, turn, reply, *args):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    return repo.run("answer", turn["id"], *args, stdin=text)


def test_a_panel_of_relay_seats_reads_merges_and_votes(start):
    seats = [relay("a", focus="Look at units."), relay("b"), relay("c", tools=False)]
    repo = start({"app.py": "TTL = 0\n" + "pass\n" * 40}, seats=seats, moderator=relay("chair"))

    done = repo.run("local")
    assert done.returncode == 1 and "failed" not in done.stdout + done.stderr
    assert "Waiting for relay seats" in done.stdout and "roundtable-bot answer" in done.stdout
    a, b, c, summary = waiting(repo)
    assert [turn["seat"] for turn in (a, b, c, summary)] == ["a", "b", "c", "chair"]
    assert waiting(repo, "--seat", "B") == [b]
    copy = Path(a["tree"], "app.py")
    assert copy.read_text().startswith("TTL = 0") and not copy.stat().st_mode & 0o222
    assert c["tree"] is None and "no tools" in repo.run("tool", c["id"], "list_files").stderr
    shown = repo.run("turns", a["id"]).stdout
    assert "Look at units." in shown and Path(a["prompt_file"]).read_text() in shown

    refused = answer(repo, a, {"findings": [{"title": "", "body": "", "severity": "high"}]})
    assert refused.returncode == 2 and "`title`" in refused.stderr and "waits" in refused.stderr
    replies = [(a, raises("Sessions expire at once")), (b, raises("Dead code", 30))] * 2
    with ThreadPoolExecutor(4) as pool:
        codes = list(pool.map(lambda pair: answer(repo, *pair).returncode, replies))
    assert sorted(codes[::2]) == sorted(codes[1::2]) == [0, 2]

    # Two of three are a quorum, but the third may still find something.
    report = repo.review()
    assert (report["verdict"], report["waiting_turns"]) == ("waiting", [c["id"], summary["id"]])
    assert "Sessions" not in json.dumps(report) + repo.run("turns", c["id"]).stdout
    assert "stale" in answer(repo, a, NOTHING).stderr
    answer(repo, c, f"\ufeff```json\r\n{json.dumps(NOTHING)}\r\n```")
    # As Windows PowerShell writes it.
    wide = json.dumps({"summary": "It sets a lifetime."}).encode("utf-16")
    command = [BIN / "roundtable-bot", "answer", summary["id"]]
    subprocess.run(command, input=wide, cwd=repo.path, env=repo.env, check=True)
    repo.review()
    (merge,) = waiting(repo)
    answer(repo, merge, {"summary": "", "duplicates": []})

    assert {seat["status"] for seat in repo.review()["seats"]} == {"waiting"}
    votes = [{"id": name, "vote": "refute", "reason": "Unused."} for name in ("F1", "F2")]
    ballots = waiting(repo)
    assert "no vote on F2" in answer(repo, ballots[0], {"votes": votes[:1]}).stderr
    for ballot in ballots:
        answer(repo, ballot, {"votes": votes})
    report = repo.review()
    assert (report["verdict"], report["summary"]) == ("approved", "It sets a lifetime.")
    (note,) = (warning for warning in report["warnings"] if "by relay" in warning)
    assert note.startswith("a, b, c, chair:")
    assert not copy.exists() and repo.run("verify").returncode == 0


def test_a_reply_counts_only_for_the_code_that_it_was_shown(start, panel):
    seats = [panel.seat("r1"), panel.seat("r2"), relay("a")]
    repo = start({"app.py": "x = 1\n"}, {"app.py": "x = 0\n"}, seats=seats)
    assert repo.review()["verdict"] == "waiting"
    (old,) = waiting(repo)
    assert "line_history" in repo.run("turns", old["id"]).stdout
    history = ("tool", old["id"], "line_history", "path=app.py")
    assert "+x = 0" in repo.run(*history, "start=1", "base=true").stdout
    assert "integer" in repo.run(*history, "start=one").stderr
    assert "takes no `line`" in repo.run(*history, "line=1").stderr
    assert answer(repo, old, NOTHING).returncode == 0

    repo.commit({"app.py": "x = 2\n"})
    assert repo.review()["verdict"] == "waiting"
    assert "stale" in answer(repo, old, NOTHING).stderr
    (new,) = waiting(repo)
    assert Path(new["tree"], "app.py").read_text() == "x = 2\n"
    assert not Path(old["tree"]).exists()


@pytest.mark.stress
def test_an_evaluation_waits_in_order_and_shows_no_label(tmp_path, env, panel):
    lab, state = Lab(tmp_path / "lab", env, panel), ("--state", "kept")
    lab.configure(seats=[relay("a")])
    names = [f"case-{number}" for number in range(4)]
    for number, name in enumerate(names):
        lab.add(name, f"added {number}", defect=f"added {number}" if number % 2 else None)
    lab.run(*state)

    for number, turn in enumerate(waiting(lab.folder, *state)):
        shown = lab.folder.run("turns", turn["id"], *state).stdout
        assert f"added {number}" in shown
        assert not any(word in shown for word in (*names, "defective", "it is wrong"))
        diff = lab.folder.run("tool", turn["id"], "read_diff", "path=app.txt", *state).stdout
        assert f"added {number}" in diff
        assert answer(lab.folder, turn, NOTHING, *state).returncode == 0
    result = lab.measure(*state)
    assert [case["verdict"] for case in result["cases"]] == ["approved"] * 4
