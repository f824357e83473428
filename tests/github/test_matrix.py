"""One review over several jobs. The seats are scripted: this proves plumbing, not quality."""

import time
from collections import Counter

import pytest

from tests.checks.test_scanned_commit import ERROR, scan
from tests.support.github.faults import PUSH
from tests.support.github.matrix import MatrixRun
from tests.support.hosts.scenes import BUG, CONFIG, answers, configure, logged, summary
from tests.support.proofs import BAD, FLAG, GOOD, PROOF, PROVE, stand_in_sandbox

# Each fills a batch of 1,000 characters.
FILES = {f"f{n}.txt": f"{n}\n" + "x" * 700 + "\n" for n in range(4)}


@pytest.fixture
def settings(github, panel):
    """Two seats, so that `FILES` is eight readings. A runner takes two at once."""
    panel.names = ["r1", "r2"]

    def change(**more):
        configure(github, panel, **{"batch_chars": 1_000, "parallel": 2, **more})

    change()
    return change


def opened(github, files=FILES, shards=2, **how):
    with github.held() as events:
        pr = github.open_pr(files, **how)
    return pr, MatrixRun(events[-1], shards)


def commented(pr, github, text, **how):
    with github.held() as events:
        pr.comment(text, **how)
    return MatrixRun(events[-1], 2)


def readings(calls):
    return Counter(
        (call["seat"], file["path"])
        for call in calls
        if call["task"] == "review"
        for file in call["files"]
    )


def once_each(files, seats=("r1", "r2")):
    return Counter((seat, path) for seat in seats for path in files)


def lose(run, shard, panel, how):
    """End a shard while it holds its claims."""
    panel.set(sleeps=60)
    before, job = len(panel.calls()), run.start("share", shard=shard)
    while len(panel.calls()) < before + 2:
        assert job.process.poll() is None, job
        time.sleep(0.05)
    getattr(job.process, how)()
    assert job.wait().exit_code != 0
    panel.set(sleeps=0)
    panel.new_calls()


@pytest.mark.stress
def test_three_shards_give_one_runners_verdict_on_3000_files(github, panel, tmp_path):
    configure(github, panel, batch_chars=60_000, parallel=3, moderator=panel.seat("chair"))
    files = {f"src/{n // 100:02}/{n:04}.txt": f"{n}\n" for n in range(3_000)}
    files |= {"src/00/0007.txt": "early\n", "src/15/1500.txt": "odd\n", "src/29/2999.txt": "late\n"}
    panel.flags("early")
    panel.flags("late", by=["r1"])
    panel.flags("odd", by=["r2"], severity="low")
    pr, run = opened(github, files, shards=3)

    assert (run.submit().exit_code, run.matrix, panel.calls()) == (0, [1, 2, 3], [])
    shares = run.shares()
    assert all("review done" in job.output for job in shares)
    assert (pr.status().state, pr.bot_comments()) == ("pending", [])
    assert readings(panel.new_calls()) == once_each(files, panel.names)
    spread = run.gate()
    assert {call["task"] for call in panel.new_calls()} == {"merge", "vote"}
    status = pr.status()
    assert pr.open_threads()[0].path == "src/00/0007.txt"
    assert (spread.exit_code, status.state, spread.outputs["blocking"]) == (0, "failure", "2")
    verified = github.clone(tmp_path / "clone").run("verify")
    assert verified.returncode == 0, verified.stdout

    alone = run.event.deliver({"ROUNDTABLE_LOG_BRANCH": "alone"})
    assert readings(panel.new_calls()) == once_each(files, panel.names)
    assert alone.summary.replace("/alone/", "/roundtable/log/") == spread.summary
    assert (pr.status().state, pr.status().description) == (status.state, status.description)
    assert spread.outputs["verdict"] == alone.outputs["verdict"] == "changes_requested"


@pytest.mark.parametrize(
    ("how", "rerun"), [("kill", "failed"), ("terminate", "failed"), (None, "all")]
)
@pytest.mark.stress
def test_a_lost_shard_is_incomplete_and_a_rerun_pays_for_it_alone(
    github, panel, settings, how, rerun
):
    pr, run = opened(github)
    run.submit()
    run.shares([1])
    stored = readings(panel.new_calls())
    if how:
        lose(run, 2, panel, how)

    gate = run.gate()
    assert (gate.exit_code, gate.outputs["verdict"], panel.new_calls()) == (3, "incomplete", [])
    assert "A shard did not finish" in gate.output
    assert (pr.status().state, "4 turns still to take" in summary(pr)) == ("error", True)

    run.attempt = 2
    if rerun == "all":
        run.submit()
    run.shares(None if rerun == "all" else [2])
    assert (run.gate().exit_code, pr.status().state) == (0, "success")
    assert stored and stored + readings(panel.new_calls()) == once_each(FILES)


@pytest.mark.stress
def test_a_seat_that_fails_in_a_shard_is_asked_again_only_by_a_rerun(github, panel, settings):
    panel.set("r2", fails=True)
    _, run = opened(github)
    assert run.all_jobs().outputs["verdict"] == "incomplete"
    assert readings(panel.new_calls()) == once_each(FILES)

    panel.forget()
    run.attempt = 2
    assert run.gate().outputs["verdict"] == "approved"
    assert readings(panel.new_calls()) == once_each(FILES, ["r2"])


@pytest.mark.parametrize(
    ("budget", "calls"), [(7.5, 7), pytest.param(8, 8, marks=pytest.mark.stress)]
)
def test_all_the_jobs_keep_within_one_budget_and_use_it_up(github, panel, settings, budget, calls):
    settings(budget_usd=budget)
    panel.set(adds={"cost_usd": 1})
    _, run = opened(github)
    outputs = run.all_jobs().outputs
    assert (len(panel.calls()), float(outputs["cost-usd"])) == (calls, calls)
    assert outputs["verdict"] == ("approved" if calls == 8 else "incomplete")


@pytest.mark.stress
def test_shards_push_in_turn_and_keep_reading_meanwhile(github, panel, settings):
    settings(parallel=1)
    _, run = opened(github)
    run.submit()
    run.rate, pushed, start = 20, [], time.time()
    github.faults.hook(PUSH, lambda: pushed.append(time.time()), times=float("inf"))
    run.shares()
    # Slots begin every three seconds. A busy machine can make a push late, but never early.
    for earlier, moment in enumerate(pushed):
        assert earlier < moment // 3 - start // 3, (start, pushed)
    claims = logged(github, "pr-1", "TurnsClaimed")
    assert len(pushed) >= 4 and [len(claim["turns"]) for claim in claims] == [4, 4]
    assert readings(panel.calls()) == once_each(FILES)


def test_a_stranger_cannot_spend_through_a_shard(github, panel, settings):
    pr, unasked = opened(github, fork=True)
    assert unasked.all_jobs().exit_code == 0 and unasked.matrix == []
    own = commented(pr, github, "/roundtable review", by="stranger")
    assert own.all_jobs().exit_code == 0 and own.matrix == []
    assert own.start("share", shard=1).wait().exit_code == 2
    assert (panel.calls(), pr.status().state) == ([], "pending")

    asked = commented(pr, github, "/roundtable review")
    asked.submit()
    allowed = pr.head
    with github.held():
        pr.push({"later.txt": "unasked\n"})
    assert asked.handover.count(allowed) == 1
    asked.start("share", shard=1, handover=asked.handover.replace(allowed, pr.head)).wait()
    assert panel.calls() == []
    asked.shares()
    assert asked.gate().outputs["verdict"] == ""
    assert readings(panel.calls()) == once_each(FILES)
    assert (github.status(allowed).state, pr.status().state) == ("pending", "pending")


@pytest.mark.stress
def test_a_push_during_the_run_gets_a_verdict_of_its_own(github, panel, settings):
    panel.flags("TTL = 0")
    pr, run = opened(github)
    run.submit()
    run.shares([1])
    with github.held():
        pr.push(BUG)
    run.shares([2])
    assert run.gate().outputs["verdict"] == "changes_requested"
    assert "success" not in [status.state for status in github.statuses]
    assert readings(panel.calls()) == once_each(FILES | BUG)


@pytest.mark.stress
def test_a_late_shard_does_not_bring_back_a_change_that_was_replaced(github, panel, settings):
    pr, run = opened(github)
    run.submit()
    pr.push({"more.txt": "more\n"})
    panel.new_calls()
    run.shares()
    assert (run.gate().exit_code, pr.status().state, panel.new_calls()) == (0, "success", [])
    assert len(logged(github, "pr-1", "ChangeSubmitted")) == 2


@pytest.mark.stress
def test_the_first_job_takes_the_green_from_a_head_that_comes_back(github, panel):
    pr = github.open_pr(BUG)
    green = pr.head
    pr.push({"more.txt": "more\n"})
    panel.flags("TTL = 0")
    pr.comment("/roundtable review full")
    assert pr.status().state == "failure"
    with github.held() as events:
        pr.reset_to(green)
    assert pr.status().state == "success"
    # If the run is cancelled now, no other job follows.
    run = MatrixRun(events[-1])
    run.submit()
    assert pr.status().state == "pending"
    assert (run.gate().outputs["verdict"], pr.status().state) == ("changes_requested", "failure")


@pytest.mark.stress
@pytest.mark.parametrize("how", [{}, {"fork": True}, {"draft": True}], ids=["own", "fork", "draft"])
def test_the_first_job_takes_the_green_that_another_pull_request_earned(github, panel, how):
    github.commit({"release.txt": "1\n"}, branch="release")
    first = github.open_pr(BUG, base="release")
    first.close()
    pr, run = opened(github, {}, start=first.head, **how)
    assert (pr.head, pr.status().state) == (first.head, "success")
    run.submit()
    assert pr.status().state == "pending"


@pytest.mark.stress
def test_the_first_job_takes_the_green_of_a_dismissal_that_it_undoes(github, panel):
    panel.flags("TTL = 0")
    pr = github.open_pr(BUG)
    pr.comment("/roundtable dismiss F1 It is meant.")
    commented(pr, github, "/roundtable status").submit()
    assert pr.status().state == "success"
    commented(pr, github, "/roundtable reopen F1").submit()
    assert pr.status().state == "failure"


@pytest.mark.stress
def test_a_first_job_that_is_cancelled_as_it_fetches_the_log_leaves_no_green(github, panel):
    github.commit({"release.txt": "1\n"}, branch="release")
    pr = github.open_pr(BUG)
    with github.held() as events:
        pr.edit(base="release")
    assert pr.status().state == "success"
    github.faults.hook(r"^GET .*/info/refs", lambda: job.process.terminate())
    job = MatrixRun(events[-1]).start("submit")
    assert job.wait().exit_code == 130
    assert pr.status().state == "error"


def test_other_events_and_commands_work_with_an_empty_matrix(github, panel):
    github.runner = lambda event: MatrixRun(event).all_jobs()
    panel.flags("TTL = 0")
    pr = github.open_pr(BUG)
    assert (pr.status().state, len(panel.calls("review"))) == ("failure", 3)
    pr.comment("/roundtable dismiss F1 It is meant.\n/roundtable status")
    assert (pr.status().state, len(answers(pr))) == ("success", 1)
    issue = github.open_issue()
    issue.comment("/roundtable help")
    assert len(answers(issue)) == 1
    pr.merge()
    assert len(logged(github, "pr-1", "ChangeMerged")) == 1
    assert [job.exit_code for job in github.runs] == [0] * len(github.runs)
    assert {job.outputs.get("matrix", "[]") for job in github.runs} == {"[]"}


def test_the_last_job_reports_what_stopped_the_first(github, panel):
    github.commit({CONFIG: "qourum: 3\n"})
    pr, run = opened(github)
    assert (run.submit().exit_code, run.gate().exit_code, pr.status().state) == (2, 2, "error")
    assert "Did you mean `quorum`?" in summary(pr)


def test_wrong_inputs_are_named(github, panel, settings):
    _, run = opened(github)
    run.submit()
    for stage, inputs, code, said in [
        ("spread", {}, 2, "must be submit, share or gate"),
        ("submit", {"shards": "33"}, 2, "`shards` must be a whole number from 1 to 32"),
        ("share", {"shard": "3"}, 2, "`shard` must be a whole number from 1 to 2"),
        ("share", {"shard": "1", "pushes_per_minute": "0"}, 2, "`pushes-per-minute` must be"),
        ("share", {"shard": "1", "handover": "{}"}, 2, "`handover` must be"),
        ("share", {"shard": "1", "language": "Welsh"}, 3, "the same inputs and keys"),
    ]:
        job = run.start(stage, **inputs).wait()
        assert (job.exit_code, said in job.output) == (code, True), job
    assert panel.calls() == []


@pytest.mark.stress
def test_in_a_matrix_only_the_last_job_needs_the_scan(github, panel, tmp_path):
    panel.names = ["r1"]
    configure(github, panel, checks=[{"sarif": "out.sarif"}], batch_chars=1_000, parallel=1)
    with github.held() as events:
        pr = github.open_pr(dict.fromkeys(("a.c", "b.c"), "x" * 700 + "\n"))
    run = MatrixRun(events[-1], 2)
    run.submit()
    assert len(run.shares()) == 2

    clone = github.clone(tmp_path / "workspace")
    clone.git("checkout", pr.branch)
    scan(clone, [ERROR])
    run.event.deliver(
        {
            "ROUNDTABLE_STAGE": "gate",
            "ROUNDTABLE_HANDOVER": run.handover,
            "GITHUB_WORKSPACE": clone.path,
        }
    )
    assert pr.status().state == "failure"
    assert len(panel.calls()) == 2


@pytest.mark.stress
def test_only_the_last_job_runs_a_forks_proof(github, panel, settings, env, tmp_path):
    runs = stand_in_sandbox(env, tmp_path / "sandbox")
    github.commit({"calc.py": GOOD})
    settings(prove=PROVE)
    panel.flags(FLAG)
    panel.set("prover", replies={"prove": [PROOF]})
    pr, _ = opened(github, {"calc.py": BAD}, fork=True)
    pr.comment("/roundtable review")
    pr.push(FILES)
    run = commented(pr, github, "/roundtable prove F1")
    run.submit()
    assert len(run.shares()) == 2
    assert runs() == 0 and not panel.calls("prove")
    run.gate()
    assert "**Proved.**" in answers(pr)[-1] and pr.status().state == "failure"
