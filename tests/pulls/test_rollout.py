"""Advisory mode, and the key that turns the phase label off."""

import pytest

from tests.pulls.conftest import IN_MEMORY, except_on_gitlab
from tests.support.hosts.faults import Operation
from tests.support.hosts.scenes import BUG, FIXED, answers, configure, summary
from tests.support.memory.adapter import MemoryAdapter


@except_on_gitlab
def test_advisory_mode_posts_findings_and_no_status_until_it_is_turned_off(host, panel):
    configure(host, panel, github={"advisory": True, "phase_label": False})
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    assert (len(pr.open_threads()), pr.run.exit_code) == (1, 0)
    assert "Advisory mode" in summary(pr) and pr.labels() == ["roundtable:changes-requested"]

    host.faults.fail(Operation.READ_PULL, 404, "Not Found")
    assert pr.push(FIXED).exit_code == 3
    pr.comment("/roundtable status")
    assert "sets no status" in answers(pr)[0] and pr.labels() == ["roundtable:approved"]
    assert host.all_statuses() == []

    configure(host, panel)
    panel.new_calls()
    pr.comment("/roundtable review")
    assert (pr.status().state, panel.new_calls()) == ("success", [])
    assert "Advisory mode" not in summary(pr) and "roundtable:implementation" in pr.labels()


@pytest.mark.parametrize("host", [IN_MEMORY], indirect=True)
def test_advisory_mode_is_refused_where_the_exit_code_is_the_gate(host, panel, monkeypatch):
    monkeypatch.setattr(MemoryAdapter, "exit_code_is_gate", True)
    configure(host, panel, github={"advisory": True})
    run = host.open_pr(BUG).run
    assert (run.exit_code, panel.calls()) == (2, []) and "`github.advisory`" in run.output
