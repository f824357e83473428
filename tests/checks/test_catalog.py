import subprocess
import sys

from tests.checks.samples import TOKENS
from tests.checks.test_syntax import CONFLICT

CHECKS = ("conflicts", "syntax", "secrets", "ruff")


def test_keys_are_unique_and_survive_moving_lines(repo, reports):
    files = {
        "a.py": f"print(a, b)\nA = '{TOKENS['npm']}'\nB = '{TOKENS['npm'][:-1]}_'\n",
        "b.py": f"def f(): ...\ndef f(): ...\nA = '{TOKENS['openai']}'\n",
        "c.py": f"A = '{TOKENS['openai']}'\nB = '{TOKENS['openai-project']}'\n",
        "a.json": "{]\n",
        "a.c": "<" * 7 + " HEAD\n",
    }
    repo.branch("work", files)
    first = reports(*CHECKS)
    repo.commit({path: f"\n\n{text}" for path, text in files.items()})
    second = reports(*CHECKS)

    assert {report.source for report in first} == set(CHECKS)
    assert all(report.rule for report in first)
    assert len({report.key for report in first}) == len(first) == 9
    assert [(r.key, r.place.line + 2) for r in first] == [(r.key, r.place.line) for r in second]


def test_no_library_loads_until_it_is_needed():
    program = (
        "import sys, roundtable_bot.checks.catalog, roundtable_bot.checks.secrets\n"
        "from roundtable_bot.masking import Masker\n"
        "Masker({}).mask('The high ask-and-glance task at https://a.test/b ' + 'a1' * 32)\n"
        "print(sorted({'detect_secrets', 'ruff', 'tomlkit'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr


def test_a_dismissal_covers_no_second_defect_in_the_file(repo):
    gap = "pass\n" * 30
    first = {"a.c": CONFLICT + gap, "a.py": f"print(a)\n{gap}", "b.py": f"a b\n{gap}c\n{gap}"}
    repo.branch("work", first)
    for finding in repo.review()["findings"]:
        repo.run("dismiss", finding["id"], "--reason", "Intended.")
    repo.commit(
        {
            "a.c": f"{CONFLICT}{gap}{CONFLICT}",
            "a.py": f"print(a)\n{gap}print(a)\n",
            "b.py": f"a b\n{gap}c d\n{gap}",
        }
    )
    assert sorted((f["path"], f["line"], f["status"]) for f in repo.review()["findings"]) == [
        ("a.c", 1, "dismissed"),
        ("a.c", 36, "confirmed"),
        ("a.py", 1, "dismissed"),
        ("a.py", 32, "confirmed"),
        ("b.py", 1, "confirmed"),
    ]


def test_a_config_error_spans_what_follows_it(review):
    [finding] = review({".roundtable/config.yml": "#\nquorom: all\nblock_on: high\n"})["findings"]
    assert (finding["line"], finding["end_line"], finding["status"]) == (2, 3, "confirmed")
