"""Findings that do not block, but that a person should see."""

from tests.support.hosts.scenes import BUG, FIXED, HOSTILE, configure, summary, writes


def unfolded(pr):
    return summary(pr).partition("<details>")[0]


def test_a_lowered_finding_keeps_a_thread_that_shows_both_sides(host, panel):
    panel.flags("TTL = 0", by=["r1"])
    panel.set("r2", "r3", rates="medium")
    pr = host.open_pr(BUG)
    (thread,) = pr.open_threads()
    assert (pr.status().state, thread.replies) == ("success", [])
    assert "Approved with 1 finding to read" in pr.status().description
    assert "Approved with 1 finding to read" in unfolded(pr)
    for text in (thread.body, unfolded(pr)):
        assert "The reviewers disagree" in text and "medium, advisory" in text
        assert "rates it high: r1 checked" in text and "rates it medium: r2 checked" in text
    assert writes(pr.run.event.deliver()) == []

    panel.set("r2", rates="high")
    pr.push({"auth.py": "TTL = 0\nUSED = True\n"})
    assert pr.status().state == "failure" and "now blocks" in thread.replies[-1].body

    panel.set("r2", rates="medium")
    pr.push({"auth.py": "TTL = 0\nUSED = False\n"})
    assert (pr.status().state, pr.open_threads()) == ("success", [thread])
    assert "now advisory" in thread.replies[-1].body

    pr.push(FIXED)
    assert (pr.open_threads(), len(pr.threads), len(thread.replies)) == ([], 1, 3)
    assert "is fixed" in thread.replies[-1].body and "to read" not in summary(pr)


def test_only_agreed_advice_gets_threads_and_only_up_to_the_cap(host, panel):
    titles = ["overflow", "deadlock", "injection", "leak", "timeout", "rounding", "typo", "race"]
    for title in titles[:6]:
        panel.flags(title, by=["r1", "r2"], severity="medium", body=title)
    panel.flags("typo", severity="low", body="typo")
    panel.flags("race", by=["r3"], severity="medium", body="race")
    pr = host.open_pr({f"{title}.py": f"{title}()\n" for title in titles})
    assert len(pr.open_threads()) == 5 and "Advisory (3)" in summary(pr)
    assert all(f"{title}**" in summary(pr) for title in titles)
    assert "typo" not in unfolded(pr) and "race" not in unfolded(pr)

    panel.new_calls()
    configure(host, panel, comment_on="high")
    pr.comment("/roundtable review")
    assert "Advisory (8)" in summary(pr) and panel.new_calls() == []
    assert [thread.replies for thread in pr.open_threads()] == [[]] * 5


def test_advice_is_not_called_fixed_until_its_new_lines_are_read(host, panel):
    panel.flags("TTL = 0", severity="medium")
    pr = host.open_pr(BUG)
    panel.set(fails=True)
    pr.push({"auth.py": "TTL = 0  # still\n"})
    assert [thread.replies for thread in pr.open_threads()] == [[]]


def test_the_reasons_of_a_split_stay_text(host, panel):
    panel.flags("TTL = 0", by=["r1", "r2"])
    panel.flags("TTL = 0", by=["r3"], severity="low", body="TTL = 0 is wrong. " + HOSTILE)
    pr = host.open_pr(BUG)
    for text in (pr.threads[0].body, summary(pr)):
        assert "rates it low" in text and "@team" not in text and "\n::error" not in text
        assert text.count("<!-- roundtable") == 1
