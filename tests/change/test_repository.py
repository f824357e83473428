import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from roundtable_bot.change.history import default_branch, merge_base
from roundtable_bot.change.repository import GitFailed, Repository
from roundtable_bot.errors import UsageError
from tests.support.repos import Repo


@pytest.fixture
def clone(repo, tmp_path, env):
    def make(*options):
        repo.git("clone", "-q", *options, repo.path.as_uri(), tmp_path / "clone")
        return Repo(tmp_path / "clone", env)

    return make


def test_discovery_from_a_subfolder_and_a_linked_worktree(repo, tmp_path, opened):
    repo.commit({"$HOME/a": "a\n"})
    repo.git("worktree", "add", "-q", "-b", "side", tmp_path / "linked")
    assert opened(repo.path / "$HOME").top == repo.path
    linked = opened(tmp_path / "linked/$HOME")
    assert (linked.top, linked.git_dir) == (tmp_path / "linked", repo.path / ".git")
    assert linked.current_branch() == "side"


def test_outside_a_repository(tmp_path):
    with pytest.raises(UsageError, match="not in a git repository"):
        Repository.discover(tmp_path)


def test_without_git(repo, env):
    code = "from roundtable_bot.change.repository import Repository\n"
    code += "import pathlib; Repository.discover(pathlib.Path())"
    done = subprocess.run(
        [sys.executable, "-c", code], env={**env, "PATH": "/none"}, capture_output=True
    )
    assert b"UsageError: git cannot be run" in done.stderr


def test_a_hook_s_variables_do_not_reach_another_repository(repo, tmp_path, monkeypatch, opened):
    head = repo.commit({"sub/a": "a\n"})
    monkeypatch.chdir(repo.path / "sub")
    monkeypatch.setenv("GIT_DIR", str(repo.path / ".git"))
    assert opened(repo.path / "sub").top == repo.path
    monkeypatch.setenv("GIT_WORK_TREE", str(repo.path))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(repo.path / ".git/objects"))
    Repository.create_bare(tmp_path / "other")
    other = opened(tmp_path / "other")
    assert other.top is None and other.read_object(head) is None


def test_many_may_create_one_bare_repository(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(Repository.create_bare, [tmp_path / "a/log.git"] * 4))
    assert {each.git("rev-parse", "--is-bare-repository") for each in made} == {b"true\n"}


def test_objects_follow_a_ref_that_others_move(repo, repository):
    for number in range(3):
        commit = repo.commit({"a": f"{number}\n"})
        assert repository.read_object("refs/heads/main").id == commit
        repo.git("gc", "-q")
        assert repository.read_object("main:a").data == f"{number}\n".encode()
    for name in ("", "nothing", "main:a\nmain", "main:../a", "main:a\0b", "main:\ud800"):
        assert repository.read_object(name) is None


def test_threads_get_their_own_objects(repo, repository):
    repo.commit({str(n): str(n) * 9999 for n in range(20)})
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda n: repository.read_object(f"main:{n}").data, range(20))
    assert list(found) == [str(n).encode() * 9999 for n in range(20)]


def test_resolve_takes_only_names_of_commits(repo, repository):
    repo.git("tag", "-am", "One", "v1")
    assert repository.resolve("v1") == repo.git("rev-parse", "HEAD")
    for name in ("--all", "^main", "main..main", "main:README.md", "@{upstream}", "", "a\0"):
        assert repository.resolve(name) is None


def test_failures_and_time_limits(repository):
    with pytest.raises(GitFailed, match="git cat-file failed") as caught:
        repository.git("cat-file", "blob", "nothing")
    assert caught.value.status == 128 and "nothing" in caught.value.stderr
    with pytest.raises(GitFailed, match="no answer within"):
        repository.git("-c", "alias.nap=!sleep 60", "nap", timeout=0.2)


def test_hooks_do_not_run(repo, repository):
    repo.write({".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n"})
    (repo.path / ".git/hooks/reference-transaction").chmod(0o755)
    repository.git("update-ref", "refs/x/y", "HEAD")
    assert repository.resolve("refs/x/y")


def test_the_default_branch_leaves_all_unpushed_work_to_review(repo, clone, opened):
    mine = clone()
    repository = opened(mine.path)
    mine.commit({"unpushed": "1\n"})
    assert default_branch(repository) == "origin/main"
    mine.branch("on-local", {"a": "1\n"})
    assert default_branch(repository) == "origin/main"
    repo.commit({"theirs": "1\n"})
    mine.git("fetch", "-q")
    mine.git("checkout", "-qb", "on-remote", "origin/main")
    assert default_branch(repository) == "origin/main"


def test_default_branches_with_other_names(repo, repository, clone, opened):
    repo.git("branch", "-m", "stable")
    with pytest.raises(UsageError, match="--base"):
        default_branch(repository)
    assert default_branch(opened(clone().path)) == "origin/stable"
    repo.git("config", "init.defaultBranch", "stable")
    assert default_branch(repository) == "stable"


def test_a_tag_cannot_pose_as_the_default_branch(repo, repository):
    repo.branch("work", {"a": "1\n"})
    repo.git("tag", "main")
    assert default_branch(repository) == "refs/heads/main"


def test_a_clone_of_a_checkout_is_not_compared_with_itself(repo, clone, opened):
    repo.branch("work", {"a": "1\n"})
    assert default_branch(opened(clone().path)) == "origin/main"


def test_a_shallow_clone_says_how_to_get_the_history(repo, clone, opened):
    start = repo.git("rev-parse", "HEAD")
    repo.commit({"moved": "on\n"})
    repo.git("checkout", "-qb", "work", start)
    repo.commit({"a": "1\n"})
    repo.commit({"a": "2\n"})
    shallow = clone("--depth=1")
    repository = opened(shallow.path)
    with pytest.raises(UsageError, match="--unshallow"):
        default_branch(repository)
    shallow.git("fetch", "-q", "--depth=1", "origin", "main:main")
    with pytest.raises(UsageError, match="--unshallow"):
        merge_base(repository, "main", "HEAD")
    shallow.git("remote", "set-branches", "origin", "*")
    shallow.git("fetch", "-q", "--unshallow", "origin")
    assert merge_base(repository, default_branch(repository), "HEAD") == start


def test_a_cut_that_hides_the_true_merge_base_is_refused(repo, repository):
    def commit(name, *parents):
        flags = [word for parent in parents for word in ("-p", parent)]
        return repo.git("commit-tree", "main^{tree}", "-m", name, *flags)

    true_base = commit("true", "main")
    cut = commit("cut", true_base)
    base, head = commit("base", "main", cut), commit("head", true_base)
    assert merge_base(repository, base, head) == true_base
    repo.write({".git/shallow": f"{cut}\n"})
    with pytest.raises(UsageError, match="too little history"):
        merge_base(repository, base, head)
    with pytest.raises(UsageError, match="no commit named nothing"):
        merge_base(repository, "nothing", head)


def test_unrelated_histories(repo, repository):
    with pytest.raises(UsageError, match="no history in common"):
        merge_base(repository, "main", repo.git("commit-tree", "main^{tree}", "-m", "Apart"))


def test_commit_messages_are_in_order_and_bounded(repo, repository):
    repo.branch("work")
    repo.commit({}, "Añadir\n\nWhy.")
    repo.commit({}, "Second")
    assert repository.commit_messages("main", "work") == "Añadir\n\nWhy.\n\nSecond"
    repo.commit({}, "long " * 20_000)
    assert len(repository.commit_messages("main", "work")) <= 20_000


def test_an_open_repository_sees_branches_and_settings_change(repo, repository):
    assert (repository.current_branch(), repository.remotes()) == ("main", [])
    assert repository.resolve("work") is None
    commit = repo.branch("work", {"a": "1\n"})
    repo.git("pack-refs", "--all")
    repo.git("remote", "add", "my.fork", "elsewhere")
    assert repository.resolve("work") == repository.resolve("HEAD") == commit
    assert (repository.current_branch(), repository.remotes()) == ("work", ["my.fork"])
    repo.git("checkout", "-q", "--detach")
    assert repository.current_branch() is None


def test_git_s_own_files_are_where_git_says(repo, tmp_path, monkeypatch, opened):
    repo.git("worktree", "add", "-q", tmp_path / "linked")
    for folder, extra in ((tmp_path / "linked", {}), (repo.path, {"GIT_INDEX_FILE": ".git/next"})):
        monkeypatch.chdir(folder)
        for name, value in extra.items():
            monkeypatch.setenv(name, value)
        for name in ("index", "objects", "MERGE_HEAD"):
            asked = ("rev-parse", "--path-format=absolute", "--git-path", name)
            assert str(opened(folder).git_path(name)) == Repo(folder, repo.env | extra).git(*asked)
