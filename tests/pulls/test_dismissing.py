"""Who may overrule the panel, how that is shown, and how it is undone."""

from tests.support.hosts.scenes import BUG, CONFIG, PLAN, answers, configure, logged, summary


def test_the_authors_own_dismissal_is_shown_as_such_and_can_be_undone(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    pr.comment("/roundtable dismiss F1 meh", by="author")
    assert "1 finding dismissed by the author" in pr.status().description
    assert "Dismissed by author (the author): meh" in summary(pr).split("<details>")[0]

    panel.new_calls()
    pr.comment("/roundtable reopen F1").event.deliver()
    assert (pr.status().state, len(pr.open_threads()), panel.new_calls()) == ("failure", 1, [])
    assert logged(host, "precedents", "PrecedentRetired") == [{"id": "P1", "by": "maintainer"}]

    pr.comment("/roundtable reopen F1\n/roundtable dismiss F1 meh", by="author")
    assert "is confirmed, not dismissed" in answers(pr)[-1]
    assert len(logged(host, "precedents", "PrecedentSet")) == 2
    assert len(logged(host, "precedents", "PrecedentRetired")) == 1


def test_only_those_whom_the_config_names_dismiss_or_drop_a_plan(host, panel):
    host.commit(PLAN)
    configure(host, panel, dismiss={"by": ["Author", "@Acme/leads"], "by_author": False})
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG, body="Plan: ttl")
    pr.add_comment("/roundtable dismiss F1 Mine.\n/roundtable drop-plan", "author")
    run = pr.comment("/roundtable dismiss F1 Fine.")
    assert ["dismiss.by_author" in answer for answer in answers(pr)] == [True, True, False]
    assert "cannot read the team" in answers(pr)[-1] and run.exit_code == 2

    host.teams["@acme/leads"] = ["Admin"]
    pr.add_comment("/roundtable dismiss F1 Fine.", "maintainer")
    pr.edit(body="Plan: none")
    assert "does not name you" in answers(pr)[-1] and pr.status().state != "success"
    assert [chosen["name"] for chosen in logged(host, "pr-1", "PlanChosen")] == ["ttl"]

    pr.comment("/roundtable dismiss F1 Fine.\n/roundtable drop-plan", by="admin")
    assert pr.status().state == "success" and "Dismissed by admin: Fine." in summary(pr)


def test_a_broken_config_lets_nobody_dismiss(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    host.commit({CONFIG: "dismiss: {by: [two words]}"})
    pr.comment("/roundtable dismiss F1 Now is my chance.", by="author")
    assert "use a login" in answers(pr)[0] and logged(host, "pr-1", "FindingDismissed") == []


def test_reopening_a_finding_takes_the_green_from_a_closed_pull_request(host, panel):
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG)
    pr.comment("/roundtable dismiss F1 It is meant.")
    pr.close()
    pr.comment("/roundtable reopen F1")
    assert pr.status().state == "pending"
    pr.reopen()
    assert pr.status().state == "failure"
