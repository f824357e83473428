"""Evidence counts only for what it is about, and every word of a report is true."""

import json

import pytest

BUG = "rm -rf $DIRECTORY/cache"
CRITICAL = {"path": "a.sh", "line": 1, "severity": "critical", "title": "Wipes /", "body": "Unset."}


def statuses(report):
    return {finding["id"]: finding["status"] for finding in report["findings"]}


def test_undoing_a_fix_in_another_file_calls_a_new_vote(start, panel):
    panel.flags(BUG)
    repo = start({"a.sh": f"{BUG}\n", "b.sh": "echo start\n"})
    assert repo.review()["exit"] == 1
    panel.set(
        replies={
            "vote": [
                {
                    "votes": [
                        {"id": "F1", "vote": "refute", "reason": "b.sh guards it.", "fixed": True}
                    ]
                }
            ]
        }
    )
    repo.commit({"b.sh": "set -u\necho start\n"})
    assert statuses(repo.review()) == {"F1": "fixed"}

    panel.new_calls()
    repo.commit({"NOTES.md": "Unrelated.\n"})
    assert (statuses(repo.review()), panel.new_calls("vote")) == ({"F1": "fixed"}, [])

    panel.set(replies={})
    repo.commit({"b.sh": "echo begin\n"})
    assert statuses(repo.review()) == {"F1": "confirmed"}
    assert all("b.sh guards it." in call["prompt"] for call in panel.new_calls("vote"))
    assert repo.run("verify").returncode == 0


@pytest.mark.parametrize("home", ["a.sh", "b.sh"])
def test_a_line_that_comes_back_or_moves_is_voted_on_where_it_is(start, panel, home):
    panel.flags(BUG, by=["r1"])
    repo = start({"a.sh": f"echo one\n{BUG}\necho two\n"})
    assert statuses(repo.review()) == {"F1": "confirmed"}
    if home == "a.sh":
        repo.commit({"a.sh": "echo one\necho two\n"})
        assert statuses(repo.review()) == {"F1": "fixed"}
    panel.set("r1", fails=True)
    repo.commit({"a.sh": "echo one\necho two\n", home: f"echo 0\necho one\necho two\n{BUG}\n"})
    (finding,) = repo.review()["findings"]
    assert (finding["status"], finding["path"], finding["line"]) == ("confirmed", home, 4)


def test_each_ballot_shows_the_lines_of_its_findings(start, panel):
    lines = [f"echo line number {number} of a long script" for number in range(400)]
    lines[1], lines[-2] = "first_defect here", "second_defect there"
    panel.flags("first_defect")
    panel.flags("second_defect")
    repo = start({"a.sh": "\n".join(lines) + "\n"}, batch_chars=2000)
    repo.review()
    repo.commit({"NOTES.md": "Unrelated.\n"})
    assert set(statuses(repo.review()).values()) == {"confirmed"}
    shown = [(f, call["prompt"]) for call in panel.calls("vote") for f in call["findings"]]
    assert len(shown) == 6
    assert all(f"+{finding['title']}" in prompt for finding, prompt in shown)


@pytest.mark.parametrize(
    ("script", "seat"),
    [
        ({"raises": [{**CRITICAL, "severity": "info"}, CRITICAL]}, "failed"),
        ({"prints": json.dumps({"findings": [CRITICAL, CRITICAL]})[:-30]}, "failed"),
        ({"raises": [CRITICAL], "adds": {"error": "quota exceeded"}}, "failed"),
        ({"replies": {"review": [{"findings": [CRITICAL, 7]}, {"findings": []}]}}, "rejected"),
    ],
)
def test_a_valid_finding_counts_whatever_happens_to_its_seat(start, panel, script, seat):
    panel.set("r1", **script)
    repo = start({"a.sh": f"{BUG}\n"})
    report = repo.review()
    assert (statuses(report), report["seats"][0]["status"]) == ({"F1": "confirmed"}, seat)
    assert repo.run("verify").returncode == 0
    assert json.loads(repo.run("stats", "--format", "json").stdout)["seats"][0]["raised"] == 1


def test_a_reply_that_admits_a_failure_is_no_answer(start, panel):
    panel.set("r1", adds={"error": "quota exceeded"})
    panel.set("r2", adds={"success": False})
    panel.set("r3", adds={"error": None, "status": "ok"})
    report = start({"a.sh": "echo\n"}).review()
    assert [seat["status"] for seat in report["seats"]] == ["failed", "failed", "approved"]
    assert (report["exit"], "quota exceeded" in report["seats"][0]["error"]) == (3, True)


def test_a_pass_says_first_that_a_seat_failed_unless_that_seat_is_required(start, panel, tmp_path):
    panel.set("r1", fails=True)
    repo = start({"a.sh": "echo\n"})
    assert "\nApproved, but 1 of 3 reviewers failed\n" in repo.run("local").stdout
    markdown = repo.run("local", "--format", "markdown").stdout
    assert markdown.startswith("# Approved, but 1 of 3 reviewers failed\n")
    seats = [panel.seat("r1", required=True), panel.seat("r2"), panel.seat("r3")]
    (tmp_path / "strict.yml").write_text(panel.config(seats=seats))
    report = repo.review("--config", tmp_path / "strict.yml")
    assert (report["exit"], "r1 is required" in report["reasons"][-1]) == (3, True)


def test_a_new_guideline_voids_the_readings_of_its_files_alone(start, panel):
    repo = start({"pay/a.sh": "echo a\n", "web/b.sh": "echo b\n"})
    repo.review()
    for path, read in (("pay/AGENTS.md", ["pay/a.sh"]), ("AGENTS.md", ["pay/a.sh", "web/b.sh"])):
        repo.git("checkout", "-q", "main")
        repo.commit({path: f"The rule of {path}.\n"})
        repo.git("rebase", "-q", "main", "work")
        panel.new_calls()
        assert repo.review()["exit"] == 0
        calls = panel.new_calls("review")
        assert [[file["path"] for file in call["files"]] for call in calls] == [read] * 3
        assert f"The rule of {path}." in calls[0]["prompt"]


def test_a_call_carries_only_its_own_guidelines_within_its_size(start, panel):
    guidelines = {f"p{n}/AGENTS.md": f"Rule {n}. " * 500 for n in range(12)}
    files = {f"p{n}/a.sh": "echo\n" for n in range(12)}
    repo = start(files, guidelines, batch_chars=16_000, seats=[panel.seat("r1")])
    assert repo.review()["exit"] == 0
    for call in panel.calls():
        own = {file["path"].replace("a.sh", "AGENTS.md") for file in call["files"]}
        assert {path for path in guidelines if f"guidelines: {path}" in call["prompt"]} == own
        assert sum(len(guidelines[path]) for path in own) < 16_000


def test_a_change_with_nothing_to_read_is_approved_by_nobody(start, panel):
    repo = start({"dist/a.js": "x\n"}, ignore=["dist/"])
    report = repo.review()
    assert (report["exit"], report["reasons"]) == (0, ["there is nothing to review"])
    assert (report["seats"], report["quorum"]["approvals"], report["rounds"]) == ([], 0, 0)
    assert repo.run("local").stdout.endswith("Nothing to review\n")


@pytest.mark.parametrize("flags", [(), ("--base", "parent")])
def test_a_finding_whose_file_nobody_touched_is_not_called_fixed(start, panel, flags):
    panel.flags(BUG)
    repo = start({"a.sh": f"{BUG}\n"})
    repo.git("branch", "parent")
    repo.review()
    panel.set(votes="refute")
    repo.commit({"NOTES.md": "Unrelated.\n"})
    assert statuses(repo.review(*flags)) == {"F1": "cleared"}
    seats = json.loads(repo.run("stats", "--format", "json").stdout)["seats"]
    assert [seat["fixed"] for seat in seats] == [0, 0, 0]


def test_advice_falls_when_its_raiser_reads_again_without_raising_it(start, panel):
    panel.flags("def f", by=["r1"], severity="medium")
    repo = start({"m.py": "def f(): ...\n"})
    repo.review()
    panel.forget()
    repo.commit({"test_m.py": "assert f\n"})
    assert statuses(repo.review()) == {"F1": "advisory"}
    panel.set("r1", fails=True)
    assert statuses(repo.review("--full")) == {"F1": "advisory"}
    panel.forget()
    assert statuses(repo.review()) == {"F1": "cleared"}
    assert repo.run("verify").returncode == 0
