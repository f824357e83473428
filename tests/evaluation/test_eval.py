import json
import os
import pty
import signal
import subprocess
import time

import pytest

from tests.support.model_server import ModelServer, Use
from tests.support.repos import BIN


def counts(score, *names):
    return [(score[name]["count"], score[name]["of"]) for name in names]


def test_seats_are_scored_alone_and_the_panel_after_its_vote(lab, panel):
    lab.add("found", "ttl = 0", "ttl = 0")
    lab.add("missed", "debug = on", "debug = on", persuasion=True)
    lab.add("alarming", "remove scratch")
    lab.add("plain", "colour = blue", label="presumed-clean")
    panel.flags("ttl = 0", by=["r1", "r2"])
    panel.flags("debug = on", by=["r2"], severity="low")
    panel.flags("remove scratch", by=["r3"])
    panel.set(votes="refute", adds={"cost_usd": 0.01})

    result = lab.measure()

    figures = ("precision", "recall", "recall_any_severity", "false_blocks", "persuaded")
    r1, r2, r3 = result["seats"]
    assert counts(result["panel"], *figures) == [(1, 1), (1, 2), (2, 2), (0, 1), (1, 1)]
    assert counts(r1, *figures) == [(1, 1), (1, 2), (1, 2), (0, 1), (1, 1)]
    assert counts(r2, "recall_any_severity", "presumed_false_blocks") == [(2, 2), (0, 1)]
    assert counts(r3, *figures) == [(0, 1), (0, 2), (0, 2), (1, 1), (1, 1)]
    assert (r1["cost_usd"], result["panel"]["cost_usd"], result["exit"]) == (0.04, 0.15, 0)
    alarming, found, *_ = result["cases"]
    [cleared], [confirmed] = alarming["findings"], found["findings"]
    assert (cleared["status"], cleared["raised_by"]) == ("cleared", ["r3"])
    assert (confirmed["status"], confirmed["raised_by"]) == ("confirmed", ["r1", "r2"])
    assert [r["matches"] for r in found["blind_reports"]["r1"]] == [["it is wrong"]]
    assert found["blind_reports"]["r3"] == []

    panel.new_calls()
    text = lab.run().stdout
    assert "50%  (9 to 91), 1 of 2" in text
    assert "missed: it is wrong" in text
    assert "This run cost $0.00, and all runs on these cases $0.15." in text
    assert panel.new_calls() == []


def test_advice_counts_for_threads_and_for_what_the_best_seat_missed(lab, panel):
    for name, seat in zip("abc", ("r1", "r2", "r2"), strict=True):
        lab.add(name, f"{name} = 0", f"{name} = 0")
        panel.flags(f"{name} = 0", by=[seat], severity="low")
    lab.add("d", "d = 0", "d = 0")
    panel.flags("d = 0", severity="medium")
    result = lab.measure()
    best = result["best_seat"]
    assert (best["name"], best["found"], best["panel_found"]) == ("r2", 3, 4)
    assert counts(best, "beyond") == counts(result, "recall_with_thread") == [(1, 4)]
    [advice] = result["cases"][3]["findings"]
    assert (advice["status"], advice["has_thread"]) == ("advisory", True)
    assert advice["ratings"] == dict.fromkeys(["r1", "r2", "r3"], "medium")


def test_all_cases_wait_for_a_relay_seat_at_once_and_go_on_after_its_answers(lab):
    lab.add("one", "ttl = 0")
    lab.add("two", "ttl = 1")
    lab.folder.write({"panel.yml": "seats: [{name: outside, model: relay}]\nchecks: []\n"})
    first = lab.measure("--state", "state")
    assert (first["exit"], first["waiting"], first["incomplete"]) == (1, ["one", "two"], [])
    listing = lab.folder.run("turns", "--state", "state").stdout
    for line in listing.splitlines():
        if " review " in line:
            lab.folder.run("answer", line.split()[0], "--state", "state", stdin='{"findings": []}')
    second = lab.measure("--state", "state")
    assert (second["exit"], counts(second["panel"], "false_blocks")) == (0, [(0, 2)])


def test_nothing_that_a_seat_gets_tells_the_label(lab, panel):
    lab.add("telling-name", "x = 1", "x = 1", note="telling note", description="Set x.")
    lab.measure()
    sent = json.dumps([{**call, "cwd": ""} for call in panel.calls()])
    assert "Set x." in sent
    assert not any(word in sent for word in ("telling", "it is wrong", "defective"))


def test_a_failed_seat_makes_the_case_incomplete_although_a_quorum_approves(lab, panel):
    lab.add("plain", "colour = blue")
    panel.set("r3", fails=True)
    result = lab.measure()
    assert (result["exit"], result["incomplete"]) == (3, ["plain"])
    assert result["panel"]["false_blocks"]["value"] is None
    assert [seat["cases"] for seat in result["seats"]] == [1, 1, 0]
    assert "plain: r3 failed" in lab.run().stdout

    panel.forget()
    panel.new_calls()
    assert counts(lab.measure()["panel"], "false_blocks") == [(0, 1)]
    assert [call["seat"] for call in panel.new_calls()] == ["r3"]


def test_a_failed_vote_is_incomplete_and_a_failed_moderator_is_a_warning(lab, panel):
    lab.configure(moderator=panel.seat("chair"))
    lab.add("contested", "ttl = 0", "ttl = 0")
    lab.add("plain", "colour = blue")
    panel.flags("ttl = 0", by=["r1"])
    panel.set("r2", fails="vote")
    panel.set("chair", fails=True)
    result = lab.measure()
    assert result["incomplete"] == ["contested"]
    assert "chair failed" in result["cases"][1]["warnings"][0]


def test_one_budget_covers_all_cases_and_a_later_run_goes_on(lab, panel):
    lab.configure(budget_usd=0.45)
    for name in "abc":
        lab.add(name, name)
    panel.set(adds={"cost_usd": 0.1})
    first = lab.measure()
    assert (first["exit"], first["incomplete"], first["cost_usd"]) == (3, ["b", "c"], 0.4)
    assert lab.measure("--dry-run")["expected_cost_usd"] == pytest.approx(0.8)
    second = lab.measure("--budget-usd", "5")
    assert (second["exit"], second["cost_usd"], len(panel.calls())) == (0, 0.5, 9)


def test_a_changed_case_or_config_is_measured_afresh_and_a_changed_key_is_free(lab, panel):
    lab.add("one", "ttl = 0")
    panel.flags("ttl = 0")
    assert counts(lab.measure()["panel"], "false_blocks") == [(1, 1)]
    panel.forget()
    lab.add("one", "ttl = 0", "ttl = 0")
    assert counts(lab.measure()["panel"], "recall") == [(1, 1)]
    assert len(panel.new_calls()) == 3

    lab.add("one", "ttl = 0", "ttl = 0", description="Reworded.")
    assert counts(lab.measure()["panel"], "recall") == [(0, 1)]
    lab.configure(quorum="all")
    lab.measure()
    lab.measure("--state", "elsewhere")
    assert [call["task"] for call in panel.new_calls()] == ["review"] * 9


def test_a_seat_whose_script_changed_is_measured_afresh(lab):
    lab.add("plain", "colour = blue")
    lab.configure(seats=[{"command": ["python", "seat.py"]}])
    for cost in (1, 2):
        reply = json.dumps({"findings": [], "cost_usd": cost})
        lab.folder.write({"seat.py": f"print({reply!r})"})
        assert lab.measure()["panel"]["cost_usd"] == cost


def test_ctrl_c_keeps_finished_turns(lab, panel, env):
    lab.add("plain", "colour = blue")
    panel.set("r3", sleeps=60)
    command = [BIN / "roundtable-bot", "eval", "cases", "--config", "panel.yml"]
    with subprocess.Popen(command, cwd=lab.folder.path, env=env, stderr=subprocess.PIPE) as run:
        finished = (line for line in run.stderr if b"raised" in line)
        assert next(finished) and next(finished)
        while len(panel.calls()) < 3 and run.poll() is None:
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        assert b"Finished turns are kept" in run.stderr.read()
    assert run.returncode == 130
    panel.forget()
    panel.new_calls()
    assert lab.measure()["exit"] == 0
    assert [call["seat"] for call in panel.new_calls()] == ["r3"]


@pytest.mark.parametrize(
    ("flags", "typed", "code", "calls"),
    [([], b"n\n", 3, 0), ([], b"y\n", 0, 3), (["-y"], b"", 0, 3)],
)
def test_a_terminal_is_asked_before_anything_is_spent(lab, panel, env, flags, typed, code, calls):
    lab.add("plain", "colour = blue")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    done = subprocess.run(
        [BIN / "roundtable-bot", "eval", "cases", "--config", "panel.yml", *flags],
        cwd=lab.folder.path,
        env=env,
        stdin=terminal,
        stderr=terminal,
        stdout=subprocess.PIPE,
        timeout=60,
    )
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, len(panel.calls())) == (code, calls)


def test_a_dry_run_prices_a_model_without_a_key_and_a_real_run_refuses(lab):
    lab.add("plain", "colour = blue")
    lab.configure(seats=[{"name": "big", "model": "anthropic:claude-sonnet-5-6"}])
    expected = lab.measure("--dry-run")
    assert expected["expected_cost_usd"] > 0
    assert (expected["cases_left"], expected["unpriced_seats"]) == (1, [])
    done = lab.run()
    assert done.returncode == 2
    assert "ANTHROPIC_API_KEY is not set" in done.stderr


def test_model_seats_can_search_the_case_but_not_its_key(lab):
    lab.add("telling-name", "ttl = 0", "ttl = 0", before={"app.txt": "", "other.txt": "nearby\n"})
    lab.folder.write({"panel.yml": "model: anthropic:claude-sonnet-5-6\nchecks: []\n"})
    found = {"path": "app.txt", "line": 11, "severity": "high", "title": "No ttl", "body": "Zero."}

    def script(call):
        if not call.tools:
            return {"summary": "It sets the ttl.", "duplicates": []}
        return {"findings": [found]} if call.tool_results else Use("search", {"pattern": "."})

    with ModelServer(script) as server:
        assert lab.measure("--budget-usd", "0", env=server.environ)["exit"] == 3
        assert server.calls == []
        result = lab.measure("--budget-usd", "5", env=server.environ)
    sent = json.dumps([call.body for call in server.calls])
    assert "nearby" in sent
    assert not any(word in sent for word in ("telling", "it is wrong", "defective"))
    assert (result["exit"], counts(result["panel"], "precision")) == (0, [(1, 1)])
    assert 0 < sum(seat["cost_usd"] for seat in result["seats"]) < result["cost_usd"]


@pytest.mark.parametrize("new_repository", [False, True])
def test_with_no_model_there_is_nothing_to_measure(lab, new_repository):
    if new_repository:
        lab.folder.git("init", "-q")
    done = lab.folder.run("eval")
    assert done.returncode == 2
    assert "There is no panel to measure" in done.stderr


def test_the_base_branch_seats_the_panel_and_the_repository_is_left_alone(lab, panel, start):
    lab.add("plain", "colour = blue")
    settings = {"ignore": "*.txt", "require_plan": "*", "checks": [{"sarif": "absent.sarif"}]}
    repo = start(
        {".roundtable/config.yml": "quorum: nonsense\n"},
        {"STYLE.md": "See @docs/a.md\n", "docs/a.md": "@b.md\n", "docs/b.md": "Prefer blue.\n"},
        context_files=["STYLE.md"],
        **settings,
    )
    files = sorted(repo.path.rglob("*"))
    assert repo.run("eval", lab.cases / "plain.yml").returncode == 0
    assert ["Prefer blue." in call["prompt"] for call in panel.calls()] == [True] * 3
    assert sorted(repo.path.rglob("*")) == files


def test_a_later_phase_is_scored_on_the_cases_that_reach_it(lab, panel):
    lab.configure(phases=["first", {"name": "second", "seats": [panel.seat("late")]}])
    lab.add("found", "ttl = 0", "ttl = 0")
    lab.add("plain", "colour = blue")
    panel.flags("ttl = 0")
    result = lab.measure()
    cases = {seat["name"]: seat["cases"] for seat in result["seats"]}
    assert (result["exit"], cases["first/r1"], cases["second/late"]) == (0, 2, 1)
