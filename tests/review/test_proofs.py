"""Proofs through the command line, with a stand-in for the sandbox and a scripted prover."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer, Use, in_turn
from tests.support.proofs import (
    BAD,
    FIXED,
    FLAG,
    GOOD,
    PROOF,
    PROVE,
    patch_to,
    put_bwrap,
    stand_in_sandbox,
    written,
)


@pytest.fixture
def runs(env, tmp_path):
    return stand_in_sandbox(env, tmp_path / "sandbox")


@pytest.fixture
def regression(start, panel):
    def regression(*replies, base=GOOD, by=None, **settings):
        panel.flags(FLAG, by=by)
        panel.set("prover", replies={"prove": list(replies)})
        seats = {"prove": PROVE, "planner": panel.seat("planner"), **settings}
        return start({"calc.py": BAD}, {"calc.py": base}, **seats)

    return regression


def test_a_finding_is_proved_holds_against_votes_and_is_fixed(regression, panel, runs):
    repo = regression(written("half(2) == 1"), PROOF, by=["r1"])
    panel.set(votes="refute")
    report = repo.review()
    (finding,) = report["findings"]
    proof = finding["proof"]
    assert (report["exit"], finding["status"], proof["state"]) == (1, "disputed", "proved")
    assert [(run["on"], run["outcome"]) for run in proof["runs"]] == [
        ("head", "failed"),
        ("base", "passed"),
    ]
    first, second = panel.calls("prove")
    assert (first["attempts"], first["files"][0]["path"]) == ([], "calc.py")
    assert "passes on" in second["attempts"][0]["result"] and "half(2) == 1" in second["prompt"]
    assert all("AssertionError: wrong half" in call["prompt"] for call in panel.calls("vote"))

    before = runs()
    for args in (["local"], ["findings", "--format", "markdown"]):
        shown = repo.run(*args).stdout
        assert "half(3) == 1.5" in shown and "passes on the base" in shown
        assert "prove F1 --save" in shown and "-S check_half.py" in shown
    assert runs() == before

    panel.set("planner", replies={"fix": [patch_to("n >> 1"), patch_to("n * 0.5")]})
    fixed = repo.run("fix").stderr
    assert "With the fix, the proof of F1 passes." in fixed
    assert "AssertionError: wrong half" in panel.calls("fix")[1]["prompt"]
    repo.git("merge", "-q", fixed.split()[-1])
    (repo.path / "check_half.py").write_text("mine")
    assert repo.run("prove", "f1", "--save").returncode == 2
    (repo.path / "check_half.py").unlink()
    assert repo.run("prove", "F1", "--save", "--topic", "work").returncode == 0
    assert (repo.path / "check_half.py").read_text() == PROOF["text"]

    repo.commit({})
    (finding,) = repo.review()["findings"]
    assert (finding["status"], finding["proof"]["holds"]) == ("fixed", False)
    assert len(panel.calls("prove")) == 2
    repo.git("branch", "-m", "fix/half")
    verified = repo.run("verify", "fix/half", "--rerun")
    assert verified.returncode == 0 and verified.stdout.count("as recorded") == 4
    other = repo.path / "other.yml"
    other.write_text("prove: {run: 'true {test}'}")
    verified = repo.run("verify", "branch-work", "--rerun", "--config", other)
    assert verified.returncode == 1 and "but by the log it fails" in verified.stdout


@pytest.mark.stress
def test_bad_paths_are_refused_and_new_code_needs_a_control(regression, panel, runs):
    control = written("half(2) == 1", "check_control.py")
    noisy = {**PROOF, "text": "print('\\x1b[2J', 'hunter2' + 'hunter2-secret')\n" + PROOF["text"]}
    bad = [written("0", path) for path in ("../out.py", "calc.py", "calc.py/x.py")]
    repo = regression(*bad, PROOF, {**noisy, "control": control}, base="")
    proof = repo.review()["findings"][0]["proof"]
    assert (proof["state"], proof["attempts"], proof["runs"]) == ("unproved", 3, [])
    # Only the check that the sandbox starts.
    assert runs() == 1

    done = repo.run("prove", "F1", "--format", "json", env={"MY_API_KEY": "hunter2hunter2-secret"})
    proof = json.loads(done.stdout)["proof"]
    assert (done.returncode, proof["attempts"], proof["control"]) == (0, 5, control)
    assert [run["outcome"] for run in proof["runs"]] == ["failed", "failed", "passed"]
    assert "hunter2hunter2" not in done.stdout and "\x1b" not in proof["runs"][0]["output"]


@pytest.mark.stress
def test_a_relay_seat_can_prove(regression, runs):
    repo = regression(prover={"model": "relay"})
    assert repo.review()["verdict"] == "waiting"
    (turn,) = json.loads(repo.run("turns", "--format", "json").stdout)
    assert "`path` is missing" in repo.run("answer", turn["id"], stdin='{"text": "x"}').stderr
    assert repo.run("answer", turn["id"], stdin=json.dumps(PROOF)).returncode == 0
    assert repo.run("prove", "F1").returncode == 0
    assert "prover: Answered by relay" in repo.run("findings").stdout


def test_with_no_sandbox_nothing_runs_and_doctor_says_why(regression, panel, env, tmp_path):
    repo = regression(PROOF)
    too_early = repo.run("prove", "F1").stderr
    assert "has not been reviewed" in too_early and "Reviewing" not in too_early
    report = repo.review()
    assert (report["exit"], report["findings"][0]["proof"], panel.calls("prove")) == (1, None, [])
    assert "bubblewrap" in report["warnings"][0]
    put_bwrap(env, "#!/bin/sh\necho 'bwrap: no namespaces'; exit 1\n")
    for command in (["doctor"], ["prove", "F1"]):
        done = repo.run(*command)
        assert done.returncode == 3 and "bwrap: no namespaces" in done.stdout + done.stderr
    stand_in_sandbox(env, tmp_path / "sandbox")
    assert repo.review()["findings"][0]["proof"]["state"] == "proved"


def test_without_prove_in_the_bases_config_nothing_runs(regression, panel, runs):
    repo = regression(PROOF, prove=None)
    repo.commit({".roundtable/config.yml": panel.config(prove=PROVE)})
    assert repo.review()["findings"][0]["proof"] is None
    assert "Proofs are off" in repo.run("prove", "F1").stderr
    assert (runs(), panel.calls("prove")) == (0, [])


@pytest.mark.stress
@pytest.mark.parametrize("runner", ["", "-m unittest"])
@pytest.mark.parametrize("text", ["def broken(:\n", "import nowhere\n"])
def test_a_file_that_cannot_load_proves_nothing_even_with_a_control(regression, runs, runner, text):
    control = {"path": "check_control.py", "text": "pass\n"}
    broken = {"path": "check_half.py", "text": text, "control": control}
    repo = regression(broken, prove={"run": PROVE["run"].replace("{", runner + " {")})
    proof = repo.review()["findings"][0]["proof"]
    assert (proof["state"], proof["runs"][0]["outcome"]) == ("unproved", "not_started")


@pytest.mark.stress
def test_a_quorum_can_reject_a_proof_but_not_one_that_it_was_not_shown(regression, panel, runs):
    repo = regression({"path": "", "text": ""}, PROOF, by=["r1"])
    vote = {"id": "F1", "vote": "refute", "reason": "Intended.", "rejects_proof": True}
    panel.set(*panel.names, replies={"vote": [{"votes": [vote]}]})
    assert repo.review()["findings"][0]["proof"]["rejected_by"] == []
    done = repo.run("prove", "F1", "--save")
    assert done.returncode == 1 and "does not show this finding" in done.stdout
    assert len(panel.calls("vote")) == 6 and not (repo.path / PROOF["path"]).exists()
    assert repo.run("verify").returncode == 0 and repo.review()["verdict"] == "approved"


@pytest.mark.stress
@pytest.mark.parametrize(("provider", "model"), [("anthropic", "sonnet"), ("openai", "gpt-5.6")])
def test_a_model_reads_the_code_and_proves(regression, runs, provider, model):
    script = in_turn(Use("read_file", {"path": "calc.py"}), {**PROOF, "control": None})
    with ModelServer(script, key="the-key-of-the-test", profile=provider) as server:
        repo = regression(prover={"model": f"{provider}:{model}"})
        prefix = provider.upper()
        keys = {f"{prefix}_API_KEY": "the-key-of-the-test", f"{prefix}_BASE_URL": server.url}
        report = repo.review(env=keys)
    assert (report["warnings"], [call.refused for call in server.calls]) == ([], [None, None])
    assert report["findings"][0]["proof"]["state"] == "proved"


@pytest.mark.parametrize("back", [BAD, f"{BAD}# Again.\n"], ids=["the same diff", "another"])
def test_a_proof_that_no_longer_fitted_holds_when_its_code_returns(regression, panel, runs, back):
    repo = regression(PROOF, by=["r1"])
    panel.set("r2", "r3", votes="refute")
    assert repo.review()["verdict"] == "changes_requested"

    repo.commit({"calc.py": None, "maths.py": FIXED})
    panel.set(ballots={FLAG: {"rejects_proof": True}})
    assert repo.review()["verdict"] == "approved"

    repo.commit({"calc.py": back, "maths.py": None})
    panel.set(ballots={})
    report = repo.review()
    (finding,) = report["findings"]
    assert (report["exit"], finding["status"], finding["proof"]["holds"]) == (1, "disputed", True)
    assert repo.run("verify").returncode == 0


def test_a_prover_that_replaces_a_relay_seat_takes_its_turn(regression, panel, runs, tmp_path):
    repo = regression(PROOF)
    (relay := tmp_path / "relay.yml").write_text(
        panel.config(prove=PROVE, prover={"model": "relay"})
    )
    assert repo.review("--config", relay)["verdict"] == "waiting"
    report = repo.review()
    assert report["verdict"] == "changes_requested"
    assert report["findings"][0]["proof"]["state"] == "proved"
    assert json.loads(repo.run("turns", "--format", "json").stdout) == []


@pytest.mark.stress
@pytest.mark.parametrize(
    ("run", "text", "outcome"),
    [
        ("sh tests.sh {test}", "import nowhere", "not_started"),
        ("sh tests.sh {test}", "x = 1", "not_started"),
        (f"{sys.executable} -m no_such_runner {{test}}", "x = 1", "not_started"),
        ("sh tests.sh {test}", "def test_it(no_such_fixture): pass", "not_started"),
        ("sh tests.sh {test}", "def test_it(): assert 0, 'no tests ran in 1s'", "failed"),
        # As `make` does, whatever its recipe's code was.
        ("sh tests.sh --basetemp=pytest {test} || exit 2", "def test_it(): assert 0", "failed"),
    ],
)
def test_pytest_is_understood_behind_a_script(regression, runs, run, text, outcome):
    repo = regression({"path": "test_half.py", "text": text}, prove={"run": run})
    pytest_command = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
    repo.commit({"tests.sh": f'{pytest_command} "$@"\n'})
    assert repo.review()["findings"][0]["proof"]["runs"][0]["outcome"] == outcome


def test_fix_offers_the_patch_that_passes_more_proofs(start, panel, runs):
    panel.flags(FLAG)
    panel.flags("LIMIT = 0")
    limit = {"path": "check_limit.py", "text": "from limits import *\nassert LIMIT\n"}
    panel.set("prover", replies={"prove": [PROOF, limit]})
    base = {"calc.py": GOOD, "limits.py": "LIMIT = 1\n"}
    repo = start({"calc.py": BAD}, base, prove=PROVE, planner=panel.seat("planner"))
    # One finding at a time, so that the prover's replies come in order.
    repo.review()
    repo.commit({"limits.py": "LIMIT = 0\n"})
    panel.set("planner", replies={"fix": [patch_to("n * 0.5"), patch_to("n >> 1")]})
    done = repo.run("fix")
    assert "proof of F1 passes." in done.stderr and "proof of F2 fails." in done.stderr
    assert "n * 0.5" in repo.git("show", "roundtable/fix/work:calc.py")


OTHER = written("half(-3) == -1.5", "check_negative.py")
PASSING = {"path": "check_control.py", "text": "pass\n"}
HALF_FIXED = "def half(n):\n    return n / 2 if n > 0 else n // 2\n"


def test_a_finding_that_outlives_its_test_is_unproved_until_it_gets_another(
    regression, panel, runs
):
    repo = regression(PROOF, {"path": "", "text": ""}, OTHER)
    repo.review()
    repo.commit({"calc.py": FIXED})
    assert repo.run("prove", "F1").stdout.startswith("F1 high, fixed")
    assert len(panel.calls("prove")) == 1

    repo.commit({"calc.py": HALF_FIXED})
    done = repo.run("prove", "F1")
    assert (done.returncode, "Not proved" in done.stdout) == (1, True)
    panel.set(
        "planner", replies={"fix": [{"patch": "--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n"}]}
    )
    assert "passes, as it does without it" in repo.run("fix").stderr

    done = repo.run("prove", "F1", "--format", "json")
    proof = json.loads(done.stdout)["proof"]
    assert (done.returncode, proof["path"], proof["holds"]) == (0, OTHER["path"], True)
    assert "voted" not in panel.calls("prove")[-1]["prompt"]
    assert repo.run("verify").returncode == 0


def test_a_test_that_cannot_start_holds_until_another_replaces_it(regression, panel, runs):
    moved = {"path": "check_maths.py", "text": PROOF["text"].replace("calc", "maths")}
    repo = regression(PROOF, {"path": "", "text": ""}, {**moved, "control": PASSING})
    repo.review()
    repo.commit({"calc.py": None, "maths.py": BAD})
    for test in (PROOF, moved):
        proof = json.loads(repo.run("prove", "F1", "--format", "json").stdout)["proof"]
        assert (proof["path"], proof["holds"]) == (test["path"], True)


def test_asking_for_a_new_test_does_not_lose_the_old_one(regression, panel, runs):
    repo = regression(PROOF, {"path": "", "text": ""}, by=["r1"])
    panel.set("r2", "r3", votes="refute")
    assert repo.review()["verdict"] == "changes_requested"

    repo.commit({"calc.py": None, "maths.py": BAD})
    panel.set("r2", "r3", votes="uphold")
    panel.set(ballots={FLAG: {"rejects_proof": True}})
    repo.review()
    assert repo.run("prove", "F1").returncode == 1 and len(panel.calls("prove")) == 2

    repo.commit({"calc.py": BAD, "maths.py": None})
    panel.set("r2", "r3", votes="refute")
    panel.set(ballots={})
    report = repo.review()
    assert (report["exit"], report["findings"][0]["proof"]["holds"]) == (1, True)


def test_asking_for_a_proof_is_no_free_appeal(regression, panel, runs):
    repo = regression({"path": "", "text": ""}, PROOF, by=["r1"], quorum="all")
    panel.set("r2", "r3", votes="refute")
    assert repo.review()["findings"][0]["status"] == "disputed"
    panel.set(*panel.names, votes="uphold", rates="low")
    assert repo.run("prove", "F1").returncode == 0
    assert (repo.review()["exit"], len(panel.calls("vote"))) == (1, 3)


def test_a_vote_that_was_posed_before_the_proof_is_posed_again(regression, panel, env, tmp_path):
    seats = [panel.seat("r1"), panel.seat("r2"), {"name": "me", "model": "relay"}]
    repo = regression(PROOF, by=["r1"], seats=seats)

    def waiting():
        repo.review()
        (turn,) = json.loads(repo.run("turns", "--format", "json").stdout)
        return turn

    repo.run("answer", waiting()["id"], stdin='{"findings": []}')
    # There is no sandbox yet, so the vote goes ahead.
    early = waiting()
    vote = {"id": "F1", "vote": "refute", "reason": "Intended.", "rejects_proof": True}
    assert repo.run("answer", early["id"], stdin=json.dumps({"votes": [vote]})).returncode == 0

    stand_in_sandbox(env, tmp_path / "sandbox")
    report = repo.review()
    assert (report["verdict"], report["findings"][0]["proof"]["rejected_by"]) == ("waiting", [])
    assert "half(3) == 1.5" in Path(waiting()["prompt_file"]).read_text()


def test_a_proof_shows_the_command_of_its_latest_run(regression, panel, runs, tmp_path):
    repo = regression(PROOF)
    repo.review()
    other = tmp_path / "other.yml"
    other.write_text(panel.config(prove={"run": "no-such-runner {test}"}, prover=panel.seat("p")))
    shown = repo.run("local", "--config", other).stdout
    assert "&& no-such-runner check_half.py" in shown and "cannot start" in shown
