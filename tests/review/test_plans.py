import json

import pytest

PLAN = """# Retry uploads

## Goal
Uploads survive a dropped connection.

## Acceptance criteria
- [ ] An upload is tried three times
- The wait doubles
  between tries

## Risks
- None.
"""
VAGUE = PLAN.replace("None.", "TBD")
PATH = ".roundtable/plans/retry.md"
CRITERIA = {"An upload is tried three times": "TRIES = 3", "The wait doubles between tries": "* 2"}


@pytest.fixture
def project(repo, panel):
    def project(*drafts, **settings):
        panel.set("planner", replies={"speak": [{"text": text} for text in drafts]})
        config = panel.config(planner=panel.seat("planner"), **settings)
        repo.commit({".roundtable/config.yml": config, "upload.py": "TRIES = 1\n"})
        return repo

    return project


def plan(repo, *args):
    done = repo.run("plan", "Retry uploads", "--name", "retry", "--format", "json", *args)
    return {**json.loads(done.stdout), "exit": done.returncode}


def events(repo, topic, kind):
    lines = map(json.loads, repo.run("log", topic, "--format", "jsonl").stdout.splitlines())
    return [line["data"] for line in lines if line["type"] == kind]


def test_from_a_goal_to_merged_code(project, panel):
    repo = project(VAGUE, PLAN)
    panel.flags("TBD", title="The risks are not worked out")
    panel.set(criteria=CRITERIA)

    proposed = plan(repo)
    assert (proposed["exit"], proposed["phase"]) == (0, "planning")
    assert [f["status"] for f in proposed["findings"]] == ["fixed"]
    assert "The risks are not worked out" in panel.new_calls("speak")[1]["prompt"]
    assert repo.git("diff", "--name-only", "main", "roundtable/plan/retry") == PATH
    assert repo.git("show", f"roundtable/plan/retry:{PATH}") == PLAN.strip()
    assert (repo.git("status", "--porcelain"), repo.git("branch", "--show-current")) == ("", "main")
    assert (plan(repo)["exit"], panel.new_calls()) == (0, [])

    repo.branch("code", {"upload.py": "TRIES = 3\n"})
    waiting = repo.review("--plan", "retry")
    assert (waiting["exit"], waiting["verdict"], panel.new_calls()) == (1, "waiting", [])

    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Agree", "roundtable/plan/retry")
    repo.git("checkout", "-q", "code")
    missed = repo.review("--plan", "retry")
    assert missed["verdict"] == "changes_requested"
    assert [c["state"] for c in missed["plan"]["criteria"]] == ["met", "missed"]
    assert "Uploads survive a dropped connection." in panel.new_calls("review")[0]["prompt"]
    merge = {"by": "Test", "commit": repo.git("rev-parse", "main"), "bypass": None}
    assert events(repo, "plan-retry", "ChangeMerged") == [merge]

    repo.commit({"upload.py": "TRIES = 3\nwait = wait * 2\n"}, "Back off\n\nPlan: retry")
    done = repo.review()
    assert (done["exit"], [c["state"] for c in done["plan"]["criteria"]]) == (0, ["met", "met"])

    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Ship", "code")
    repo.git("checkout", "-q", "code")
    assert repo.review()["exit"] == 0
    assert [merge["bypass"] for merge in events(repo, "branch-code", "ChangeMerged")] == [None]


@pytest.mark.parametrize("drafts", [[VAGUE], [VAGUE, VAGUE + "More.\n", VAGUE + "Yet more.\n"]])
def test_max_rounds_ends_a_plan_that_does_not_convince(project, panel, drafts):
    repo = project(*drafts)
    panel.flags("TBD")
    result = plan(repo)
    assert (result["exit"], len(panel.calls("speak"))) == (1, 3)
    assert "max_rounds" in result["reasons"][-1]


def test_a_planner_that_returns_nothing_leaves_the_last_good_plan(project, panel):
    repo = project(VAGUE, "  ")
    panel.flags("TBD")
    result = plan(repo)
    assert (result["exit"], result["verdict"]) == (3, "incomplete")
    assert result["reasons"][0].startswith("planner failed")
    assert repo.git("show", f"roundtable/plan/retry:{PATH}") == VAGUE.strip()


def test_a_planner_that_fails_at_once_makes_no_branch(project, panel):
    repo = project(PLAN)
    panel.set("planner", fails=True)
    assert plan(repo)["exit"] == 3
    done = repo.run("plan", "Retry uploads")
    assert (done.returncode, "quota exceeded" in done.stdout) == (3, True)
    assert repo.git("branch", "--list", "roundtable/*") == ""


def test_the_budget_ends_the_drafting(project, panel):
    repo = project(VAGUE, PLAN, budget_usd=0.45)
    panel.flags("TBD")
    panel.set(adds={"cost_usd": 0.1})
    result = plan(repo)
    assert (result["verdict"], result["cost_usd"]) == ("incomplete", 0.4)


def test_guidance_builds_on_a_persons_commits_once(project, panel):
    repo = project(PLAN, PLAN + "Guided.\n")
    plan(repo)
    repo.git("checkout", "-q", "roundtable/plan/retry")
    edit = repo.commit({PATH: PLAN + "A person's note.\n"})
    refused = repo.run("plan", "--name", "retry", "--guidance", "Cap the wait")
    assert (refused.returncode, "is checked out" in refused.stderr) == (2, True)
    repo.git("checkout", "-q", "main")

    for _ in range(2):
        assert repo.run("plan", "--name", "retry", "--guidance", "Cap the wait").returncode == 0
    assert repo.git("rev-parse", "roundtable/plan/retry^") == edit
    (_, revision) = panel.calls("speak")
    assert all(
        t in revision["prompt"] for t in ("A person's note.", "Cap the wait", "Retry uploads")
    )


@pytest.mark.parametrize(
    ("merged", "flagged", "bypass"),
    [
        (PLAN, False, None),
        (PLAN + "Also drop the tests.\n", False, "what was merged is not what the panel approved"),
        (PLAN, True, "the gate was changes_requested"),
    ],
)
def test_a_squashed_plan_releases_and_a_bypass_is_recorded(project, panel, merged, flagged, bypass):
    repo = project()
    if flagged:
        panel.flags("None.")
    repo.branch("my-plan", {PATH: PLAN})
    assert repo.review()["phase"] == "planning"
    assert "The change under review is a plan" in panel.calls()[0]["prompt"]
    repo.git("checkout", "-q", "main")
    repo.commit({PATH: merged})
    repo.branch("code", {"upload.py": "TRIES = 3\n"})
    panel.new_calls()
    assert repo.review("--plan", "retry")["exit"] == 0
    assert len(panel.new_calls("review")) == 3
    assert [merge["bypass"] for merge in events(repo, "plan-retry", "ChangeMerged")] == [bypass]


def test_a_change_cannot_bring_its_own_plan(start, panel):
    repo = start({PATH: PLAN, "upload.py": "TRIES = 3\n"})
    assert (repo.review("--plan", "retry")["verdict"], panel.calls()) == ("waiting", [])
    assert repo.review()["verdict"] == "changes_requested"


@pytest.mark.parametrize("edited", [PLAN.replace("three", "two"), None])
def test_a_change_cannot_edit_its_own_plan(start, panel, edited):
    repo = start({PATH: edited, "upload.py": "TRIES = 2\n"}, base={PATH: PLAN}, ignore=["*.md"])
    result = repo.review("--plan", "retry")
    assert [(f["path"], f["status"]) for f in result["findings"]] == [(PATH, "confirmed")]
    assert panel.calls()[0]["criteria"][0]["text"] == "An upload is tried three times"


@pytest.mark.parametrize(
    "files", [{"db/new.sql": "drop table t;\n"}, {"db/old.sql": None, "old.sql": "select 1;\n"}]
)
def test_some_paths_need_a_plan(start, panel, files):
    repo = start(files, base={"db/old.sql": "select 1;\n", PATH: PLAN}, require_plan=["db/"])
    assert (repo.review()["verdict"], panel.calls()) == ("waiting", [])
    assert repo.review("--plan", "retry")["verdict"] == "approved"


def test_an_unknown_plan_lists_the_known_ones(start):
    repo = start({"a.py": "a = 1\n"}, base={PATH: PLAN})
    repo.git("branch", "roundtable/plan/caching")
    done = repo.run("local", "--plan", "rerty")
    assert done.returncode == 2
    assert "Merged: retry. Proposed: caching." in done.stderr


@pytest.mark.parametrize("name", ["../x", "a/b", "a..b", "x.lock", ".x", "a b", "x.", "", "x" * 65])
def test_an_unsafe_name_is_refused(repo, name):
    done = repo.run("plan", "A goal", "--name", name)
    assert (done.returncode, "cannot name a plan" in done.stderr) == (2, True)


def test_a_merged_plan_is_not_drafted_again(project, panel):
    repo = project(PLAN)
    repo.commit({PATH: PLAN})
    done = repo.run("plan", "Retry", "--name", "retry")
    assert (done.returncode, "already merged" in done.stderr, panel.calls()) == (2, True, [])


def test_phases_advance_in_order_and_all_must_approve_the_current_diff(start, panel):
    testing = {"name": "Testing", "seats": [panel.seat("qa")], "focus": "Is it tested?"}
    panel.flags("bug", by=panel.names)
    panel.flags("untested", by=["qa"])
    repo = start({"a.py": "bug\nuntested\n"}, phases=["planning", "implementation", testing])

    assert repo.review()["phase"] == "implementation"
    assert "qa" not in {call["seat"] for call in panel.new_calls()}

    repo.commit({"a.py": "untested\n"})
    second = repo.review()
    assert (second["phase"], second["verdict"]) == ("testing", "changes_requested")
    assert "Is it tested?" in panel.new_calls()[-1]["prompt"]

    repo.commit({"a.py": "tested\n"})
    assert repo.review()["verdict"] == "approved"
    assert {call["seat"] for call in panel.new_calls("review")} == {*panel.names, "qa"}


def test_an_amendment_under_review_is_no_bypass_of_the_merged_plan(project, panel):
    repo = project(PLAN)
    plan(repo)
    repo.git("merge", "-q", "roundtable/plan/retry")
    panel.flags("TBD")
    repo.branch("amend", {PATH: VAGUE})
    assert repo.review()["exit"] == 1
    assert repo.run("dismiss", "F1", "--reason", "For now.").returncode == 0
    repo.git("checkout", "-q", "main")
    repo.branch("code", {"upload.py": "TRIES = 3\n"})
    repo.review("--plan", "retry")
    repo.review("--base", "HEAD")
    assert [merge["bypass"] for merge in events(repo, "plan-retry", "ChangeMerged")] == [None]
    assert events(repo, "branch-code", "ChangeMerged") == []


def test_a_missed_criterion_blocks_although_the_log_masks_its_text(start, panel):
    password = "Xk29fjq8" + "Lm2Zp"
    criterion = f"It connects to postgres://app:{password}@db/app"
    panel.set(criteria={criterion: "connect()"})
    repo = start({"a.py": "x = 1\n"}, base={PATH: f"## Acceptance criteria\n- {criterion}\n"})
    report = repo.review("--plan", "retry")
    assert (report["verdict"], report["findings"][0]["status"]) == (
        "changes_requested",
        "confirmed",
    )
    assert password not in repo.run("log", "work", "--format", "jsonl").stdout
    assert repo.run("verify").returncode == 0
