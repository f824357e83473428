import json

import pytest

from roundtable_bot.evaluation.files import read_cases
from roundtable_bot.evaluation.reversal import bare_fix

MEAN = "def mean(xs):\n    return sum(xs) / len(xs)\n"
GUARD = "    if not xs:{}\n        return 0\n    return"


def test_fixes_become_cases_that_do_not_give_the_answer_away(repo, lab, panel):
    repo.commit({"stats.py": MEAN, "last.js": "const last = (xs) => xs[xs.length];\n"}, "Begin")
    explained = "    # This was telltale.\n" + GUARD.format("  # telltale")
    repo.commit(
        {
            "stats.py": MEAN.replace("    return", explained),
            "tests/test_stats.py": "def test_telltale(): ...\n",
            "CHANGELOG.md": "telltale\n",
        },
        "Fix a telltale crash",
    )
    repo.commit({"last.js": "const last = (xs) => xs[xs.length - 1];\n"}, "fix(last): telltale")
    repo.commit({"README.md": "Fixed.\n"}, "Fix the title")
    repo.commit({"last.js": "const last = (xs) => xs.at(-1);\n"}, "Use a prefix")
    repo.commit({"last.js": "step();\n" * 100}, "Fix everything")

    done = repo.run("eval", "--from-history", "9", "--out", lab.cases)

    assert "3 of the 9 cases asked for: 2 with a fix undone, 1 presumed clean" in done.stdout
    cases = [file.case for file in read_cases(str(lab.cases))]
    [undone] = [case for case in cases if case.after == {"stats.py": MEAN}]
    assert undone.before["stats.py"] == MEAN.replace("    return", GUARD.format(""))
    panel.flags("xs[xs.length]")
    result = lab.measure()["panel"]
    assert (result["recall"]["value"], result["presumed_false_blocks"]["of"]) == (0.5, 1)
    assert "telltale" not in json.dumps(panel.calls())

    edited = next(lab.cases.iterdir())
    edited.write_text("corrected")
    repo.run("eval", "--from-history", "9", "--out", lab.cases)
    assert edited.read_text() == "corrected"


@pytest.mark.parametrize(
    ("path", "broken", "fixed", "bare"),
    [
        ("a.c", "int a;\n", "#include <b.h>\n/* why\n */\nint a;\n", "#include <b.h>\nint a;\n"),
        ("a.js", "f(1);\n", 'f("//x"); // why\n', 'f("//x");\n'),
        ("a.py", '"""A."""\n\nx = 1\n', '"""Why."""\n\nx = 2\n', '"""A."""\n\nx = 2\n'),
        ("a.py", "x = 1\n", "x = 1\nlog('regression')\n", None),
        ("a.rs", "fn a() {}\n", "fn a() {}\n#[test]\nfn b() {}\n", None),
    ],
)
def test_a_fix_loses_its_explanation_or_is_left_out(path, broken, fixed, bare):
    fix = bare_fix(path, broken, fixed)
    assert (fix and fix.fixed) == bare


def test_a_history_without_fixes_is_an_error(repo):
    done = repo.run("eval", "--from-history", "3", "--out", "cases")
    assert done.returncode == 2
    assert "no small bug fix" in done.stderr
    assert not (repo.path / "cases").exists()


def test_regressions_point_at_the_commit_that_wrote_the_defect(repo, lab, panel):
    def commit(year, files, message):
        repo.env["GIT_COMMITTER_DATE"] = f"{year}-01-01T00:00:00Z"
        repo.commit(files, message)
        return repo.git("rev-parse", "HEAD").strip()

    commit(2030, {"a.py": "ok = n <= most\n", "b.py": "size = n + 2\n"}, "Begin")
    sound = commit(2031, {"c.py": "colour = 'blue'\n"}, "Add a colour")
    broke = commit(2032, {"a.py": "ok = n < most\n"}, "Tidy the limit")
    commit(2033, {"b.py": "size = count + 2\n"}, "Rename n, which keeps an older defect")
    commit(2034, {"a.py": "import os\n\nok = n < most\n"}, "Move the line down")
    commit(2035, {"a.py": "import os\n\nok = n <= most\n"}, "Fix a telltale limit")
    commit(2035, {"b.py": "size = count + 1\n"}, "Fix a telltale size")

    done = repo.run("eval", "--from-history", "9", "--regressions", "--out", "cases")

    assert "1 that needed a later fix, 3 presumed clean" in done.stdout
    cases = {file.case.head: file.case for file in read_cases(str(repo.path / "cases"))}
    assert (cases[sound].label, cases[broke].repository) == ("presumed-clean", "..")
    assert [(at.path, at.line) for at in cases[broke].defects[0].at] == [("a.py", 1)]
    panel.flags("ok = n < most")
    assert lab.measure(cases=repo.path / "cases")["panel"]["recall"]["value"] == 1
    assert "telltale" not in json.dumps(panel.calls())
