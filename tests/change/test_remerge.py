import os
from contextlib import suppress

import pytest

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.snapshot import staged

MIDDLE = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def edits(repo, repository):
    """Stage everything. The added and removed lines of each file that `--staged` reviews."""

    def edits(files=None):
        repo.write(files or {})
        repo.git("add", "-A")
        commit = staged(repository)
        assert staged(repository) == commit
        change = read_change(repository, repository.resolve(f"{commit}^"), commit)
        return {
            path: [
                line
                for line in file.patch.splitlines()
                if line[0] in "+-" and line[:3] not in ("+++", "---")
            ]
            for path, file in change.files.items()
        }

    return edits


def diverge(repo, base, ours, theirs):
    repo.commit(base)
    repo.git("branch", "work")
    repo.commit(theirs)
    repo.git("checkout", "-q", "work")
    repo.commit(ours)


def conflict(repo, *command):
    with suppress(AssertionError):
        repo.git(*command)
    assert repo.git("ls-files", "--unmerged")


@pytest.mark.parametrize("others", [["main"], ["main", "third"]])
def test_a_clean_merge_changes_only_what_is_added_to_it(repo, edits, others):
    repo.branch("third", {"third": "3\n"})
    repo.git("checkout", "-q", "main")
    diverge(repo, {"a": MIDDLE}, {"a": f"ours\n{MIDDLE}"}, {"a": f"{MIDDLE}theirs\n"})
    # git's octopus strategy is a shell script.
    repo.env["PATH"] += f":{os.defpath}"
    repo.git("merge", "--no-commit", *others)
    assert edits() == {}
    assert edits({"extra": "1\n"}) == {"extra": ["+1"]}


def test_every_resolution_of_a_conflict_shows(repo, edits):
    ours = {"a": f"ours\n{MIDDLE}", "gone": "edited\n"}
    theirs = {"a": f"theirs\n{MIDDLE}clean\n", "gone": None}
    diverge(repo, {"a": f"base\n{MIDDLE}", "gone": "1\n"}, ours, theirs)
    conflict(repo, "merge", "main")
    left = edits()
    assert ("+<<<<<<< HEAD" in left["a"], left["gone"]) == (True, ["+edited"])
    assert edits({"gone": None})["gone"] == ["-edited"]
    for kept, other in (("ours", "theirs"), ("theirs", "ours"), ("new", "ours")):
        assert edits({"a": f"{kept}\n{MIDDLE}clean\n"})["a"] == [f"-{other}", f"+{kept}"]
    assert edits({"a": ours["a"]})["a"] == ["-theirs", "+ours", "-clean"]


@pytest.mark.parametrize("command", ["cherry-pick main", "rebase main", "revert HEAD~1"])
def test_a_replayed_commit_is_new_work_and_its_base_is_not(repo, edits, command):
    diverge(repo, {"a": "base\n"}, {"a": "first\n"}, {"other": "1\n"})
    repo.commit({"a": "ours\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"a": "theirs\n"})
    repo.git("checkout", "-q", "work")
    conflict(repo, *command.split())
    found = edits({"a": "resolved\n"})
    assert (list(found), found["a"][-1]) == (["a"], "+resolved")


def test_no_merge_driver_is_run(repo, edits, tmp_path):
    base = {"a": MIDDLE, ".gitattributes": "a merge=own\n"}
    diverge(repo, base, {"a": f"ours\n{MIDDLE}"}, {"a": f"{MIDDLE}theirs\n"})
    repo.git("merge", "--no-commit", "main")
    repo.git("config", "merge.own.driver", f"echo > {tmp_path / 'ran'}")
    assert (edits(), (tmp_path / "ran").exists()) == ({"a": ["+theirs"]}, False)
