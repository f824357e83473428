"""`rules` that make the gate stricter for some paths."""

import pytest

STRICT = {"paths": ["pay/**"], "block_on": "medium", "quorum": "all"}
LOOSE = {"paths": ["**"], "block_on": "critical", "quorum": "any_one"}
LEDGER = "".join(f"entry_{number} = {number}\n" for number in range(20))


def test_a_rule_tightens_its_own_files_and_what_is_about_the_whole_change(start, panel):
    said = {"line": 1, "severity": "medium", "body": "It is wrong."}
    titles = {"pay/a.py": "Cents are rounded", "b.py": "The lock leaks", None: "No migration"}
    raised = [{**said, "path": path, "title": title} for path, title in titles.items()]
    panel.set("r1", raises=raised)
    repo = start({"pay/a.py": "x = 1\n", "b.py": "y = 1\n"}, rules=[STRICT, LOOSE])
    report = repo.review()

    statuses = {finding["path"]: finding["status"] for finding in report["findings"]}
    assert statuses == {"pay/a.py": "confirmed", "b.py": "advisory", None: "confirmed"}
    assert "at medium or above" in panel.calls("review")[0]["prompt"]
    assert panel.calls("vote")[0]["prompt"].count("makes this block at medium") == 2
    assert repo.run("verify").returncode == 0


@pytest.mark.parametrize(
    ("change", "needed"),
    [
        ({"pay/ledger.py": None, "ledger.py": LEDGER}, 3),
        ({"pay/ledger.py": None}, 3),
        ({"pay/logo.png": b"\x89PNG\r\n\x1a\n\0\0"}, 3),
        ({"pay/a.lock": "x\n"}, 3),
        ({}, 2),
    ],
    ids=["moved out", "deleted", "binary", "ignored", "no match"],
)
def test_any_change_to_a_matching_path_needs_its_quorum(start, panel, change, needed):
    panel.set("r3", fails=True)
    base = {"pay/ledger.py": LEDGER}
    repo = start({"b.py": "y = 1\n", **change}, base=base, rules=[STRICT, LOOSE], ignore=["*.lock"])
    report = repo.review()
    verdict = "incomplete" if needed == 3 else "approved"
    assert (report["quorum"]["needed"], report["verdict"]) == (needed, verdict)


@pytest.mark.parametrize(
    ("rule", "problem"), [({}, "has only `paths`"), ({"quorum": 4}, "cannot be met by 3 seats")]
)
def test_a_rule_that_cannot_work_is_refused(start, rule, problem):
    done = start({"b.py": "y = 1\n"}, rules=[{"paths": ["pay/**"], **rule}]).run("local")
    assert (done.returncode, problem in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("fixed", ["y = 1\n", None], ids=["reverted", "deleted"])
def test_fixed_advice_does_not_block_under_the_rule_for_other_files(start, panel, fixed):
    panel.flags("bug", severity="medium")
    change = {"pay/a.py": "x = 1\n", "b.py": "y = 1\nbug\n"}
    repo = start(change, base={"b.py": fixed} if fixed else {}, rules=[STRICT])
    assert repo.review()["findings"][0]["status"] == "advisory"
    repo.commit({"b.py": fixed})
    report = repo.review()
    assert (report["findings"][0]["status"], report["verdict"]) == ("fixed", "approved")


@pytest.mark.parametrize(("text", "status"), [("y = 1\n", "fixed"), ("bug\ny = 1\n", "confirmed")])
def test_advice_gets_a_vote_before_a_stricter_config_makes_it_block(start, panel, text, status):
    panel.flags("bug", severity="medium")
    repo = start({"b.py": "bug\n"})
    repo.review()
    repo.commit({"b.py": text})
    stricter = repo.path.parent / "stricter.yml"
    stricter.write_text(panel.config(block_on="medium"))
    assert repo.review("--config", stricter)["findings"][0]["status"] == status
    assert len(panel.calls("vote")) == 3 and repo.run("verify").returncode == 0


@pytest.mark.parametrize(
    ("pattern", "mode", "path"),
    [
        ("./pay/**", "100644", "pay/a.py"),
        ("*.sql", "100644", "two\nlines/a.sql"),
        ("pay/**", "160000", "pay"),
        ("pay/", "120000", "pay"),
        ("{auth,pay}/*.{js, py}", "100644", "pay/a.py"),
    ],
    ids=["dot", "newline", "submodule", "symlink", "braces"],
)
def test_a_rule_matches_what_it_plainly_names(start, panel, pattern, mode, path):
    panel.set("r3", fails=True)
    repo = start({"b.py": "y = 1\n"}, rules=[{"paths": [pattern], "quorum": "all"}])
    target = repo.head() if mode == "160000" else repo.git("rev-parse", "HEAD:b.py")
    repo.git("update-index", "--add", "--cacheinfo", mode, target, path)
    repo.git("commit", "-q", "-m", "Add it")
    report = repo.review()
    assert (report["quorum"]["needed"], report["verdict"]) == (3, "incomplete")
