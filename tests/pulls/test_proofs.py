from datetime import timedelta

import pytest

from tests.pulls.conftest import IN_MEMORY, SERVED_HOSTS
from tests.support.hosts.records import now
from tests.support.hosts.scenes import answers, configure, summary
from tests.support.proofs import BAD, FIXED, FLAG, GOOD, PROOF, PROVE, patch_to, stand_in_sandbox


@pytest.fixture
def runs(host, panel, env, tmp_path):
    host.commit({"calc.py": GOOD})
    configure(host, panel, prove=PROVE, planner=panel.seat("planner"))
    panel.flags(FLAG)
    marked = {**PROOF, "text": PROOF["text"] + "# ``` <!-- roundtable:summary -->\n"}
    panel.set("prover", replies={"prove": [marked]})
    return stand_in_sandbox(env, tmp_path / "sandbox")


@pytest.mark.stress
def test_the_thread_shows_the_proof_and_a_fix_that_fails_it_is_not_offered(host, panel, runs):
    pr = host.open_pr({"calc.py": BAD})
    (thread,) = pr.threads
    for text in ("half(3) == 1.5", "wrong half", "passes on the base", "--save --topic pr-1"):
        assert text in thread.body
    assert "<!-- roundtable:summary" not in thread.body

    panel.set("planner", replies={"fix": [patch_to("n >> 1")]})
    pr.comment("/roundtable fix\n/roundtable prove F9")
    refused, unknown = answers(pr)
    assert "neither is offered" in refused and host.pulls() == [pr]
    assert "no finding F9" in unknown

    pr.push({"calc.py": FIXED})
    assert (pr.status().state, pr.open_threads(), len(panel.calls("prove"))) == ("success", [], 1)


def test_a_forks_code_runs_only_on_a_maintainers_command_for_one_head(host, panel, runs):
    pr = host.open_pr({"calc.py": BAD}, fork=True)
    panel.set("planner", replies={"fix": [patch_to("n / 2")]})
    pr.comment("/roundtable review")
    pr.comment("/roundtable prove F1", by="stranger")
    assert runs() == 0 and "/roundtable prove F1" in summary(pr)

    pr.comment("/roundtable prove F1")
    assert "**Proved.**" in answers(pr)[-1] and "half(3) == 1.5" in pr.threads[0].body

    before = runs()
    pr.push({"notes.txt": "More.\n"})
    pr.comment("/roundtable fix")
    assert "was not run on the fix" in answers(pr)[-1]
    with host.held() as events:
        pr.comment("/roundtable prove F1")
        pr.push({"calc.py": FIXED})
    events[1].at += timedelta(seconds=5)
    events[0].deliver()
    assert "covers one commit of a fork" in answers(pr)[-1]
    events[1].at -= timedelta(seconds=5)
    pr.comment("/roundtable review")
    assert (runs(), pr.status().state) == (before, "failure")

    pr.comment("/roundtable prove F1")
    assert pr.status().state == "success" and "it passes" in answers(pr)[-1]


# The other hosts list each push with its time.
@pytest.mark.parametrize("host", [IN_MEMORY, SERVED_HOSTS[0]], indirect=True)
@pytest.mark.parametrize("way", ["force push", "fast-forward", "no workflow"])
def test_a_commit_that_arrives_after_the_command_is_not_run(host, runs, way):
    pr = host.open_pr({"calc.py": BAD}, fork=True)
    pr.comment("/roundtable review")
    shown, asked_at = pr.head, now() - timedelta(seconds=5)
    with host.held() as events:
        pr.push({"notes.txt": "Not read by the maintainer.\n"})
        hidden = pr.head
        if way != "no workflow":
            pr.push({"notes.txt": None}) if way == "force push" else pr.reset_to(shown)
            events[0].at = pr.pushes[0].at = asked_at - timedelta(seconds=10)
            events[1].at = pr.pushes[1].at = asked_at - timedelta(seconds=5)
            pr.reset_to(hidden)
    if way == "no workflow":
        # A run that was under way reviews the new head before the command's own run starts.
        pr.comment("/roundtable review")
        host.events.clear()
    pr.add_comment("/roundtable prove F1", "maintainer").created_at = asked_at
    host.schedule()
    assert runs() == 0 and "covers one commit of a fork" in answers(pr)[-1]

    pr.comment("/roundtable review")
    pr.comment("/roundtable prove F1")
    assert "**Proved.**" in answers(pr)[-1]


@pytest.mark.stress
def test_a_finding_with_no_thread_has_its_proof_in_the_summary(host, panel, runs):
    panel.forget()
    panel.set(raises=[{"title": "Halves wrongly", "body": "It rounds.", "severity": "high"}])
    panel.set("prover", replies={"prove": [PROOF]})
    pr = host.open_pr({"calc.py": BAD})
    assert not pr.threads and "half(3) == 1.5" in summary(pr) and "wrong half" in summary(pr)
