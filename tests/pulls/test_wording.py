"""What a person reads must be true of the pull request in front of them."""

import re

from tests.support.hosts.scenes import BUG, FIXED, answers, configure, summary


def test_an_approval_says_that_it_rests_on_a_dismissal(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    assert "say why in its thread" in summary(pr)

    pr.comment("/roundtable dismiss F1\n/roundtable dismiss F1 Zero means for ever.")

    assert "A dismissal needs a reason." in answers(pr)[0]
    assert "leaves out F1 (TTL = 0), dismissed as shown below." in summary(pr)
    assert pr.status().description.startswith("Approved with 1 finding dismissed: 3 of 3")


def test_a_finding_with_no_thread_is_not_answered_in_one(host, panel):
    panel.set(raises=[{"path": None, "line": None, "severity": "high", "title": "T", "body": "B"}])
    pr = host.open_pr(BUG)
    assert "If a finding is wrong, a maintainer can `/roundtable dismiss F1" in summary(pr)

    panel.set(raises=[], votes="refute")
    pr.push(FIXED)

    assert "Found fixed by r1, r2, r3" in summary(pr)
    assert "dismissed" not in pr.status().description


def test_a_path_that_begins_a_sentence_keeps_its_case(host, panel):
    configure(host, panel, require_plan=["src/**"])
    assert "\nsrc/a.py may not change" in summary(host.open_pr({"src/a.py": "a = 1\n"}))


def test_a_forks_author_is_not_told_to_give_commands(host, panel):
    def commands_for_the_author():
        steps = summary(pr).partition("**Next:**")[2]
        return re.findall(r"(?<!ask a maintainer to )comment `/roundtable", steps)

    configure(host, panel, dismiss={"by_author": False})
    panel.set(fails=True)
    pr = host.open_pr(BUG, fork=True)
    pr.comment("/roundtable review")
    assert (pr.status().state, commands_for_the_author()) == ("error", [])

    panel.set(fails=False)
    panel.flags("TTL = 0")
    pr.comment("/roundtable review")
    assert "push a fix and ask a maintainer to comment `/roundtable review`" in summary(pr)
    assert commands_for_the_author() == []
    assert "a maintainer's reply in its thread has the reviewers vote again" in summary(pr)
    assert "another maintainer" not in summary(pr) and "for maintainers" not in summary(pr)


def test_a_pass_says_if_nobody_read_it_or_a_seat_failed(host, panel):
    configure(host, panel, ignore=["*.snap"])
    pr = host.open_pr({"a.snap": "x\n"})
    assert (pr.status().state, panel.calls()) == ("success", [])
    for text in (pr.status().description.lower(), summary(pr).lower()):
        assert "nothing to review" in text and "approved" not in text

    panel.set("r2", fails=True)
    pr.push(FIXED)
    assert pr.status().description.startswith("Approved, but 1 of 3 reviewers failed: 2 of 3")
    assert summary(pr).split("\n")[1] == "## ✅ Approved, but 1 of 3 reviewers failed"
