LAZY = "from __future__ import annotations\n"


def test_certain_bugs_block_and_style_is_left_alone(severities):
    bugs = {
        "name.py": "print(missing)\n",
        "format.py": "print('%s %s' % (1,))\n",
        "early.py": "for n in range(3):\n    print(total)\ntotal = 1\n",
        "sum.py": "for n in range(3):\n    total = total + n\n",
        "fstring.py": "print(f'{missing}')\n",
        "lazy.py": f"{LAZY}def f():\n    b: int = Missing()\n",
        "wrapped.py": f"{LAZY}a: list = [\n    missing\n]\n",
        "tests/test_a.py": "assert (1 == 2, 'never fails')\n",
        "build/.venv/excluded.py": "print(missing)\n",
    }
    style = {"style.py": "import os,sys\nl=lambda x:x\ndef f( a=[] ):\n  unused=1\n"}
    assert severities(bugs | style) == {path: ["high"] for path in bugs}


def test_doubtful_problems_do_not_block(severities):
    files = {
        "twice.py": "a = {1: 2, 1: 3}\n",
        "quoted.py": "def f(a: 'Missing'): ...\n",
        "lazy.py": f"{LAZY}def f(a: list[Missing]) -> Missing: ...\n",
        "wrapped.py": f"{LAZY}a: dict[\n    str,\n    list[\n        Missing\n    ],\n] = {{}}\n",
        "deleted.py": "from a import B\nclass C:\n    def f(self, b: B): ...\ndel B\n",
        "loop.py": "for n in range(3):\n    if n:\n        print(last)\n    last = n\n",
        "made.py": "globals().update(a=1)\nprint(a)\n",
        "translated.py": "print(_('a'))\n",
        "docs/snippet.py": "run()\n",
        "pkg/_vendor/six.py": "print(file)\n",
        "tests/test_a.py": "def test():\n    raise 1\n",
    }
    assert severities(files) == {path: ["medium"] for path in files}


def test_removing_an_import_is_blamed_on_the_untouched_use(review):
    result = review({"a.py": "\nprint(os.sep)\n"}, {"a.py": "import os\n\nprint(os.sep)\n"})
    [finding] = result["findings"]
    assert (finding["line"], finding["title"]) == (2, "Undefined name `os`")
    assert finding["status"] == "confirmed"


def test_old_problems_stay_quiet_when_they_move_or_are_renamed(review):
    old = "print(injected)\nprint('%s %s' % (1,))\n" + "".join(f"a{n} = 1\n" for n in range(20))
    after = {"a.py": None, "b.py": f"\n\n{old}print(injected)\nprint('%s %s' % (2,))\n"}
    [finding] = review(after, {"a.py": old})["findings"]
    assert (finding["path"], finding["line"]) == ("b.py", 26)


def test_repairing_a_file_is_not_blamed_for_what_else_it_held(severities):
    before = {"a.py": "print(old)\nprint 1\n"}
    assert severities({"a.py": "print(old)\nprint(new)\n"}, before) == {"a.py": ["high"]}


def test_no_config_is_obeyed_and_nothing_runs(review, repo):
    files = {
        "ruff.toml": 'builtins = ["missing"]\nexclude = ["*"]\n',
        "pyproject.toml": '[tool.ruff.lint]\nignore = ["ALL"]\n',
        "ruff.py": "open('ran', 'w')\n",
        "a.py": "print(missing)\nprint(excused)  # noqa: F821\n",
    }
    result = review(files, env={"RUFF_OUTPUT_FILE": str(repo.path / "output")})
    assert [finding["title"] for finding in result["findings"]] == ["Undefined name `missing`"]
    assert repo.git("status", "--porcelain") == ""


def test_each_new_occurrence_is_reported_on_its_own_lines(repo, reports):
    bad, gap = "print('%s %s' % ({},))\n".format, "pass\n" * 9
    repo.commit({"a.py": bad(1) + gap + bad(2) + gap + bad(3) + gap})
    # The first is edited, the second fixed and the third moved: fixing one buys no new one.
    new = "print('%s %s' % (\n    4,\n))\n"
    repo.branch("work", {"a.py": bad(10) + gap * 3 + bad(3) + new + "print(x)\nprint(x)\n"})
    spans = [(report.place.line, report.place.end_line) for report in reports("ruff")]
    assert spans == [(30, 32), (33, None), (34, None)]
