import json

import pytest

PATCH = "--- a/auth.py\n+++ b/auth.py\n@@ -7,9 +7,9 @@\n-TTL = 0\n+TTL = 60\n NAME = 'x'\n"
FIX = "roundtable/fix/work"
CONFIG = ".roundtable/config.yml"


def new_file(path, mode="100644"):
    header = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n"
    return f"{header}--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"


@pytest.fixture
def broken(start, panel):
    def broken(*patches):
        panel.flags("TTL = 0")
        panel.set("planner", replies={"fix": [{"summary": "Mended.", "patch": p} for p in patches]})
        return start({"auth.py": "TTL = 0\nNAME = 'x'\n"}, planner=panel.seat("planner"))

    return broken


def test_a_fix_goes_on_its_own_branch_and_is_reviewed(broken, panel):
    repo = broken(PATCH)
    head = repo.git("rev-parse", "HEAD")
    done = repo.run("fix", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["base"], report["head"]) == (
        0,
        head,
        repo.git("rev-parse", FIX),
    )
    assert repo.git("show", f"{FIX}:auth.py") == "TTL = 60\nNAME = 'x'"
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")) == (head, "")
    assert [call["task"] for call in panel.new_calls() if call["seat"] == "planner"] == ["fix"]

    assert (repo.run("fix").returncode, panel.new_calls()) == (0, [])
    assert repo.review()["verdict"] == "changes_requested"
    repo.git("merge", "-q", FIX)
    assert repo.review()["findings"][0]["status"] == "fixed"
    assert "nothing to fix" in repo.run("fix").stderr


@pytest.mark.parametrize(
    "patch",
    [
        PATCH + new_file(".github/workflows/ci.yml"),
        new_file(".gitlab-ci.yml"),
        new_file(".Roundtable/plans/x.md"),
        new_file("link", "120000"),
        new_file("../outside"),
        new_file(".git/hooks/pre-commit"),
        f"diff --git a/{CONFIG} b/x\nrename from {CONFIG}\nrename to x\n",
        PATCH.replace("-TTL = 0", "-TTL = 1"),
        "I could not do it.",
    ],
)
def test_a_forbidden_or_broken_patch_is_never_committed(broken, panel, patch):
    repo = broken(patch)
    done = repo.run("fix")
    assert (done.returncode, "planner failed" in done.stderr) == (3, True)
    assert (repo.git("branch", "--list", "roundtable/*"), len(panel.calls("fix"))) == ("", 2)


def test_a_persons_commit_on_the_fix_branch_survives(broken):
    repo = broken(PATCH)
    repo.branch(FIX)
    theirs = repo.commit({"note.txt": "Mine.\n"})
    repo.git("checkout", "-q", "work")
    assert repo.run("fix", "f1").returncode == 0
    assert repo.git("rev-parse", FIX) == theirs
    assert repo.git("branch", "--list", f"{FIX}-*")


def test_an_unknown_finding_lists_those_that_stand(broken):
    done = broken(PATCH).run("fix", "F9")
    assert (done.returncode, "Those that stand: F1" in done.stderr) == (2, True)


def test_a_rejected_fix_has_findings_of_its_own_and_guidance_gets_another(broken, panel):
    repo = broken(PATCH.replace("60", "-1"), PATCH)
    panel.flags("TTL = -1", title="It never expires")
    done = repo.run("fix")
    assert (done.returncode, "--topic fix-work" in done.stdout) == (1, True)
    assert repo.run("fix", "--guidance", "Use a minute").returncode == 0
    assert "Use a minute" in panel.calls("fix")[1]["prompt"]


def test_a_patch_of_several_files_needs_no_git_headers(broken):
    repo = broken(PATCH + "--- /dev/null\n+++ b/note.txt\n@@ -0,0 +1,5 @@\n+x\n" + new_file("y"))
    assert repo.run("fix").returncode == 0
    assert repo.git("diff", "--name-only", "HEAD", FIX).split() == ["auth.py", "note.txt", "y"]
