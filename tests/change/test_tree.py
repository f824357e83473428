import os
from codecs import BOM_UTF8

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.change.lines import FileLines, lines_of
from roundtable_bot.change.tree import MAX_MATCHES, SearchMatch, Tree
from roundtable_bot.config.patterns import Patterns
from roundtable_bot.errors import RoundtableError, UsageError
from tests.change.samples import PNG


@pytest.fixture
def tree(repo, repository, tmp_path):
    (tmp_path / "outside").write_text("private\n")
    links = {"CLAUDE.md": "d/AGENTS.md", "alias": "d", "up": "../outside", "loop": "loop"}
    links |= {"absolute": tmp_path / "outside", "here": ".", "round": "here/../outside"}
    for name, target in links.items():
        (repo.path / name).symlink_to(target)
    repo.write({"run": "$Format:%H$\r\n"})
    (repo.path / "run").chmod(0o755)
    files = {"d/AGENTS.md": "Be kind.\n", "dd/a.py": b"\0a\x0cb\r\nkind 42", "i.png": PNG + b"kind"}
    files[".gitattributes"] = "run export-subst\nd export-ignore\n*.py binary\n"
    return Tree(repository, repo.commit(files))


def test_no_path_names_anything_outside(tree, tmp_path):
    paths = [
        "../outside",
        str(tmp_path / "outside"),
        ".git/config",
        "d",
        "",
        "run\0",
        "run\nrun",
        ":/run",
    ]
    for path in [*paths, "d/../../outside", "\ud800"]:
        assert tree.read(path) is tree.read(path, follow=True) is None
    assert tree.paths("..") == tree.search("private", "..") == tree.search("kind", ":(top)") == []


def test_links_are_followed_only_on_request_and_inside(tree):
    assert tree.text("CLAUDE.md") == "d/AGENTS.md"
    assert (
        tree.text("CLAUDE.md", follow=True)
        == tree.text("alias/AGENTS.md", follow=True)
        == "Be kind.\n"
    )
    assert {tree.read(path, follow=True) for path in ("up", "loop", "absolute", "round")} == {None}


def test_lines_and_folders(tree):
    assert list(tree.lines("./dd/a.py")) == ["\0a\x0cb\r", "kind 42"]
    assert tree.paths("d/") == ["d/AGENTS.md"]


def test_search_finds_text_whatever_the_settings(repo, tree):
    for key in ("grep.column", "submodule.recurse", "grep.extendedRegexp"):
        repo.git("config", key, "true")
    assert [match.path for match in tree.search("kind")] == ["d/AGENTS.md", "dd/a.py"]
    assert tree.search(r"kind\s\d+", "dd") == [SearchMatch("dd/a.py", 2, "kind 42")]
    assert tree.search("--help") == []
    for pattern in ("(", "", "a\0"):
        with pytest.raises(UsageError, match="pattern"):
            tree.search(pattern)


def test_search_is_bounded(repo, repository):
    matches = Tree(repository, repo.commit({"a": ("x" * 999 + "\n") * 999})).search("x")
    assert len(matches) == MAX_MATCHES and len(matches[0].text) < 999


@pytest.mark.parametrize("links", [False, True])
def test_export_is_exact(tree, tmp_path, links):
    out = tmp_path / "out"
    tree.export(out, links=links)
    assert (out / "run").read_bytes() == b"$Format:%H$\r\n" and os.access(out / "run", os.X_OK)
    assert (out / "CLAUDE.md").read_text() == ("Be kind.\n" if links else "d/AGENTS.md")
    assert not any((out / name).is_symlink() for name in ("up", "absolute", "round"))


def test_export_leaves_out_entries_that_git_would_refuse(repo, repository, tmp_path):
    blob = repo.git("hash-object", "-w", "--stdin", stdin="..")
    inner = repo.git("mktree", stdin=f"100644 blob {blob}\tfile\n")
    listing = "".join(f"040000 tree {inner}\t{name}\n" for name in ("..", ".git", ".GIT", "both"))
    root = repo.git("mktree", stdin=listing + f"120000 blob {blob}\tboth\n")
    Tree(repository, repo.git("commit-tree", root, "-m", "Odd")).export(
        tmp_path / "x/out", links=True
    )
    written = {str(path.relative_to(tmp_path)) for path in (tmp_path / "x").rglob("*")}
    assert written == {"x/out", "x/out/both", "x/out/both/file"}


def test_patterns_are_those_of_gitignore():
    patterns = Patterns(
        ["**/Generated Code/**", "services/pay/**", "*.lock", "!keep.lock", "dist/"]
    )
    matching = [
        "Generated Code/a.cs",
        "web/Generated Code/b.cs",
        "services/pay/c.py",
        "a/dist/b",
        "a/b.lock",
    ]
    assert all(map(patterns.matches, matching))
    assert not any(map(patterns.matches, ["services/payroll/d.py", "keep.lock", "dist"]))
    assert not Patterns([]).matches("a")
    with pytest.raises(ValueError, match="gitignore"):
        Patterns(["!"])


@given(
    st.lists(st.sampled_from([b"\n", b"\r", b"a", BOM_UTF8, b"\xe2\x82", b"\0"])).map(b"".join),
    st.slices(6),
)
def test_file_lines_act_as_the_list_of_decoded_lines(data, part):
    lines, expected = FileLines(data), lines_of(data.decode("utf-8-sig", errors="replace"))
    assert list(lines) == [lines[n] for n in range(-len(lines), 0)] == expected
    assert lines[part] == expected[part]
    assert lines.text() == data.decode("utf-8-sig", errors="replace")


def test_entries_are_those_that_git_lists(repo, repository):
    repo.commit(dict.fromkeys(("a/b/c", "a.b", "a-b/c", "a0", "a/b.c"), "x\n"))
    listing = repo.git("ls-tree", "HEAD") + f"\n160000 commit {'1' * 40}\tmodule\n"
    listing += f"100664 blob {repo.git('rev-parse', 'HEAD:a0')}\told-mode\n"
    root = repo.git("mktree", stdin=listing)
    entries = Tree(repository, repo.git("commit-tree", root, "-m", "Odd")).entries
    expected = [line.split() for line in repo.git("ls-tree", "-r", root).split("\n")]
    assert [(e.mode, e.id, p) for p, e in entries.items()] == [(m, i, p) for m, _, i, p in expected]


def test_a_missing_folder_is_an_error_and_not_an_empty_one(repo, repository):
    commit = repo.commit({"lost/a": "x\n"})
    lost = repo.git("rev-parse", "HEAD:lost")
    (repo.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    with pytest.raises(RoundtableError, match="git fsck"):
        Tree(repository, commit).paths()
