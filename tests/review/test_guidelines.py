"""Other tools' guideline files, their scopes, and imports."""

import re

import pytest

from roundtable_bot.reviews.guidelines import (
    LONGEST_GUIDELINE,
    guideline_warnings,
    read_guidelines,
    without_duplicates,
)
from roundtable_bot.reviews.tool_guidelines import files_in_scope, tool_and_folder
from tests.seats.harness import tree_of

PATHS = ["a.py", "web/b.ts", "web/src/c.tsx"]
ALL = None


@pytest.mark.parametrize(
    ("path", "front_matter", "files"),
    [
        (".github/instructions/x/y.instructions.md", 'applyTo: "**/*.ts,**/*.tsx"', PATHS[1:]),
        (".github/instructions/y.instructions.md", "description: On request", []),
        (".github/instructions/y.instructions.md", "applyTo: '**'\nexcludeAgent: code-review", []),
        (".cursor/rules/y.mdc", "globs: *.py, *.ts\nalwaysApply: false", PATHS[:2]),
        (".cursor/rules/y.mdc", "description: a: b\nglobs:\nalwaysApply: true", ALL),
        (".cursor/rules/y.mdc", "globs:\nalwaysApply: false", []),
        ("web/.cursor/rules/y.mdc", 'globs: ["./src/**", "*.py"]', PATHS[2:]),
        (".windsurf/rules/y.md", "trigger: glob\nglobs: web/*.ts # typed", ["web/b.ts"]),
        (".windsurf/rules/y.md", "trigger: manual", []),
        (".claude/rules/y.md", 'paths:\n  - "web/**/*.{ts, tsx}"\n  - none', PATHS[1:]),
        (".clinerules/y.md", "paths:\n- a.py", ["a.py"]),
        (".clinerules/y.md", "paths: '!'", ALL),
        (".kiro/steering/y.md", "inclusion: fileMatch\nfileMatchPattern: '*.py'", ["a.py"]),
        (".github/copilot-instructions.md", "", ALL),
    ],
)
def test_front_matter_selects_the_files(path, front_matter, files):
    text = f"---\n{front_matter}\n---\nA rule."
    assert files_in_scope(*tool_and_folder(path), text, PATHS) == files


def test_imports_stay_in_the_base_end_and_count_beyond_what_is_shown(repo, tmp_path):
    (tmp_path / "outside.md").write_text("UNWANTED")
    (repo.path / "link.md").symlink_to(tmp_path / "outside.md")
    mentions = f"@../outside.md @{tmp_path}/outside.md @link.md `@no.md` me@no.md @logo.png @docs"
    repo.commit(
        {
            "AGENTS.md": f"See @docs/_1_.md. {mentions}\n```\n@no.md\n```",
            "CLAUDE.md": "@AGENTS.md",
            "no.md": "UNWANTED",
            "logo.png": b"\x89PNG\0\0UNWANTED",
            **{f"docs/_{n}_.md": f"Level {n} @_{n + 1}_.md @../AGENTS.md" for n in range(1, 8)},
        }
    )
    agents, claude = read_guidelines(tree_of(repo), (), PATHS).values()
    assert re.findall(r"Level (\d)", agents.quoted) == list("12345")
    assert "too deep" in agents.quoted and "UNWANTED" not in agents.quoted
    assert claude.quoted == ""

    digests = set()
    for ending in "ab":
        repo.commit({"docs/_2_.md": "x" * LONGEST_GUIDELINE + ending})
        first, _ = read_guidelines(tree_of(repo), (), PATHS)
        assert first.cut and first.size < LONGEST_GUIDELINE + 100
        digests.add(first.digest)
    assert len(digests) == 2


def test_a_scoped_rule_is_data_and_an_edit_of_its_import_rereads_only_its_files(start, panel):
    base = {
        ".cursor/rules/web.mdc": "\ufeff---\r\nglobs: *.ts\r\n---\r\nFollow @docs/web.md\r\n",
        "docs/web.md": "No any.",
        "other/GEMINI.md": "Not for these files.",
    }
    files = {"a.sh": "echo\n", "b.ts": "let b\n"}
    repo = start(files, base, seats=[panel.seat("r1")])
    repo.review()
    prompt = panel.new_calls("review")[0]["prompt"]
    assert re.search(r"<<<DATA \w+>>>\n---\nglobs[^<]*No any\.\n<<<END", prompt)
    assert "Not for these" not in prompt

    repo.git("checkout", "-q", "main")
    repo.commit({"docs/web.md": "No var."})
    repo.git("rebase", "-q", "main", "work")
    assert repo.review()["exit"] == 0
    (call,) = panel.new_calls("review")
    assert ([file["path"] for file in call["files"]], "No var." in call["prompt"]) == (
        ["b.ts"],
        True,
    )
    assert repo.run("verify").returncode == 0


def test_the_guidelines_of_one_file_have_a_total_cap_that_other_folders_do_not_share(repo):
    rules = {f".claude/rules/{n}.md": f"{n}" * 50_000 for n in range(5)}
    own = {f"{path}AGENTS.md": f"{path}x".ljust(50_000, "x") for path in ("", "a/", "b/", "a/c/")}
    repo.commit({**rules, **own, "CLAUDE.md": own["AGENTS.md"]})
    found = read_guidelines(tree_of(repo), (), ["a/c/x.py", "b/x.py"])
    sizes = {each.path: each.size // 10_000 for each in found}
    assert [sizes[path] for path in rules] == [5, 5, 2, 0, 0]
    assert [sizes[path] for path in own] == [5, 5, 5, 2]
    assert len(without_duplicates(found)) == 7
    (warning,) = guideline_warnings(found)
    assert "a/c/AGENTS.md" in warning and "rules/4.md" in warning and "b/" not in warning


def test_a_linked_guideline_imports_from_beside_the_real_file(start, repo, panel):
    (repo.path / "AGENTS.md").symlink_to("docs/agents/main.md")
    base = {"docs/agents/main.md": "Follow @style.md", "docs/agents/style.md": "Never round money."}
    start({"a.py": "x = 1\n"}, base).review()
    assert "Never round money." in panel.calls("review")[0]["prompt"]
