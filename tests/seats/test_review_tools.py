"""The tools that read a change's base, diffs and history, and find a symbol."""

import re
from pathlib import Path

import pytest

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.repository import Repository
from roundtable_bot.errors import UsageError
from roundtable_bot.seats.tools import Tools
from tests.seats.harness import FOUND, review, tree_of
from tests.seats.test_clis import StandIns
from tests.support.model_server import Use, in_turn

BODY = "".join(f"SETTING_{number} = {number}\n" for number in range(20))
OLD_SECRET = "k9Xv2Qm7Lp" + "4Rt8Wz1Yb6Nc3"


def tools_for(path, base, head):
    change = read_change(Repository.discover(path), base, head)
    return Tools(change.after, change)


@pytest.fixture
def tools(repo):
    repo.commit({"a.py": f'api_key = "{OLD_SECRET}"\n{BODY}', "gone.py": "x = 1\n"}, "Start")
    repo.commit({"a.py": f"TTL = 60\n{BODY}"}, "Outlast the proxy's retry")
    base = repo.head()
    repo.commit(
        {"a.py": None, "gone.py": None, "b.py": f"TTL = 0\n{BODY}", "new.txt": "a line\n" * 5_000},
        "Move it",
    )
    head = repo.head()
    repo.commit({"b.py": f"TTL = 61\n{BODY}"}, "LATER fix")
    repo.git("notes", "add", "-m", "LATER note", head)
    repo.git("config", "diff.external", "false")
    return tools_for(repo.path, base, head)


def test_the_base_is_read_by_the_old_or_the_new_path(tools):
    for path in ("a.py", "./b.py"):
        assert tools.run("read_base_file", {"path": path, "end": 1}) == "1\tTTL = 60"
    assert tools.run("read_base_file", {"path": "gone.py"}) == "1\tx = 1"


def test_any_diff_is_listed_and_read_in_pages(tools):
    assert tools.run("read_diff", {}) == "b.py (renamed)\ngone.py (deleted)\nnew.txt (added)"
    assert "-TTL = 60\n1 +TTL = 0" in tools.run("read_diff", {"path": "a.py"})
    pages, start = [], 1
    while start:
        page = tools.run("read_diff", {"path": "new.txt", "start": start})
        assert len(page) < 25_000
        pages.append(page)
        start = page.partition("start=")[2].removesuffix(".]")
    assert "".join(pages).count("+a line") == 5_000


def test_history_follows_a_rename_and_shows_nothing_later_and_no_old_secret(tools):
    history = tools.run("line_history", {"path": "b.py", "start": 1})
    assert history.index("Move it") < history.index("proxy's retry") < history.index("Start")
    assert "+TTL = 60" in history
    assert "LATER" not in history
    assert OLD_SECRET not in history
    before = tools.run("line_history", {"path": "b.py", "start": 1, "end": 999, "base": True})
    assert "proxy's retry" in before
    assert "Move it" not in before


def test_a_shallow_clone_credits_its_oldest_commit_with_nothing(tools, repo, tmp_path):
    repo.git("clone", "--depth=3", f"file://{repo.path}", str(tmp_path / "shallow"))
    shallow = tools_for(tmp_path / "shallow", tools.change.before.commit, tools.tree.commit)
    history = shallow.run("line_history", {"path": "b.py", "start": 5})
    assert "shallow" in history
    assert "proxy's retry" not in history


def test_a_history_that_git_cannot_give_does_not_fail_the_turn(tools, repo):
    first = repo.git("rev-parse", f"{tools.change.before.commit}^:a.py")
    (repo.path / ".git/objects" / first[:2] / first[2:]).unlink()
    with pytest.raises(UsageError, match="Go on without it"):
        tools.run("line_history", {"path": "b.py", "start": 1})


def test_wrong_calls_are_explained(tools, repo):
    for name, arguments, reason in [
        ("read_base_file", {"path": "new.txt"}, "The change adds"),
        ("read_base_file", {"path": "../.git/config"}, "There is no file"),
        ("read_diff", {"path": "README.md"}, "does not touch"),
        ("line_history", {"path": "--all", "start": 1}, "There is no file"),
        ("line_history", {"path": "b.py", "start": 22}, "has 21"),
        ("find_symbol", {"name": "a|b"}, "one identifier"),
    ]:
        with pytest.raises(UsageError, match=reason):
            tools.run(name, arguments)
    with pytest.raises(UsageError, match="no such tool"):
        Tools(tree_of(repo)).run("read_diff", {})


def test_definitions_are_told_from_uses_and_come_first(repo):
    definitions = [
        "    async def close(self):",
        "close: Final = 3",
        "    pub(crate) unsafe fn close<T>(",
        "macro_rules! close {",
        "export const close = <T>(pool: T) => {",
        "  private async close(force = false): Promise<void> {",
        "func (p *Pool) close() error {",
        "static int close(struct pool *p) {",
    ]
    uses = [
        "    pool.close()",
        "    close(pool)",
        "    if close(pool) {",
        "  close(function () {",
        "        close=True,",
        "  type close,",
    ]
    base = repo.head()
    files = {"a": "\n".join(uses), "many": "close()\n" * 300, "z": "\r\n".join(definitions)}
    repo.commit({**files, "CHANGES.md": "Add close.", "other": "def close_all(): disclose()"})
    found = tools_for(repo.path, base, repo.head()).run("find_symbol", {"name": "Pool::close"})
    defined, used = (part.splitlines() for part in found.split("Other lines with this name:\n"))
    assert defined[1:] == [f"z:{at}: {line}" for at, line in enumerate(definitions, 1)]
    assert used[: len(uses)] == [f"a:{at}: {line}" for at, line in enumerate(uses, 1)]
    assert used[-2:] == ["[206 more in many]", "[1 more in CHANGES.md]"]


def test_an_api_seat_is_offered_them_in_a_review(tools, desk, server, model):
    server.script = in_turn(Use("read_base_file", {"path": "gone.py"}), FOUND)
    desk.put(review(tree=tools.tree, change=tools.change), model=model)
    assert server.calls[-1].tool_results == ["1\tx = 1"]
    assert len(server.calls[0].tools) == 7


def test_a_cli_seat_gets_diffs_and_base_versions_as_files(tools, env, desk):
    clis = StandIns(env)
    clis.claude({"type": "result", "subtype": "success", "structured_output": FOUND})
    desk.put(review(tree=tools.tree, change=tools.change), model="claude-code")
    (run,) = clis.runs
    index = Path(run["cwd"], re.search(r"`(\S+index.txt)`", run["stdin"])[1])
    assert index.read_text().splitlines()[::2] == [
        "b.py (renamed): 1.diff, 1.base",
        "new.txt (added): 3.diff",
    ]
    assert index.with_name("1.base").read_text() == f"TTL = 60\n{BODY}"
    assert "+TTL = 0" in index.with_name("1.diff").read_text()
