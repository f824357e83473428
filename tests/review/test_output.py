import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from roundtable_bot import render

HOSTILE = (
    "\x1b]0;title\x07\x1b[2J @everyone ![x](http://example.test/x.png) <img src=x> "
    "<!-- marker -->\n::error::boom\n##[error]boom\n# Approved\n```\n"
)
FINDING = {"path": "a b.py", "line": 1, "severity": "high", "title": HOSTILE, "body": HOSTILE}
FRAGMENTS = [*"`*_[]()<>!#@|\\\n :-", "```", "a", "img", "http://x.test", "<!--", "1.", "~~~"]
FRAGMENTS += ["**", "## "]
hostile_text = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


def tags(markdown):
    return set(re.findall(r"<([\w!]+)", MarkdownIt().enable("table").render(markdown)))


@pytest.mark.parametrize("form", ["text", "markdown", "json", "sarif"])
def test_a_seats_words_stay_words(start, panel, form):
    panel.set(raises=[{**FINDING, "suggestion": HOSTILE}])
    done = start({"a b.py": "x = '\x1b[2J'\n"}).run("local", "--format", form)
    assert done.returncode == 1
    assert "\x1b" not in done.stdout + done.stderr
    assert not re.search(r"^\s*::", done.stdout, re.MULTILINE)
    if form == "markdown":
        assert not tags(done.stdout) & {"img", "a", "!"}
        assert MarkdownIt().render(done.stdout).count("<h1>") == 1


@given(hostile_text)
def test_no_text_escapes_its_place_in_markdown(text):
    assert tags(render.inline(text)) <= {"p", "code"}
    assert tags(render.prose(text)) <= {"p", "code", "pre", "ul", "ol", "li", "strong", "em"}
    assert tags(f"x {render.code(text)}") == {"p", "code"}
    assert tags(render.fence(text)) == {"pre", "code"}
    assert "<!--" not in render.inline(text) + render.prose(text)


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("- **Risk:** use `a**b` or **`c`**", "<strong>Risk:</strong> use <code>a**b</code> or"),
        ("Yes.\n## **The** plan\nDo it.", "</p>\n<p><strong>The plan</strong></p>\n<p>Do it."),
        ("f(**a, **b) is 2 ** 3 ** 4", "<p>f(**a, **b) is 2 ** 3 ** 4</p>"),
        (r"`\*\*a\*\*`", r"<code>\*\*a\*\*</code>"),
        ("**[a](b) <i>**", "<strong>[a](b) &lt;i&gt;</strong>"),
    ],
)
def test_a_models_bold_and_headings_read_as_bold(text, html):
    assert html in MarkdownIt().render(render.prose(text))


def test_text_shows_the_code_the_voices_and_the_cost(start, panel):
    panel.flags("TTL = 0", by=["r1"], title="Sessions end at once", suggestion="TTL = 60")
    panel.set("r3", votes="refute")
    panel.set(adds={"cost_usd": 0.05})
    done = start({"auth.py": "TTL = 0\n"}).run("local")
    for text in ("1 | TTL = 0", "TTL = 60", "upheld by r1, r2; refuted by r3", "$0.30 for 6 calls"):
        assert text in done.stdout
    assert "r1: raised 1 finding" in done.stderr


def test_sarif_has_each_standing_finding_in_its_place(start, panel):
    whole = {"path": None, "line": None, "severity": "low", "title": "No tests", "body": "None."}
    panel.set(raises=[FINDING, whole])
    (run,) = json.loads(start({"a b.py": "x\n"}).run("local", "--format", "SARIF").stdout)["runs"]
    places = [(r["level"], r["locations"][0]["physicalLocation"]) for r in run["results"]]
    file = {"artifactLocation": {"uri": "a%20b.py"}}
    assert places == [("error", {**file, "region": {"startLine": 1, "endLine": 1}}), ("note", file)]


def test_a_secret_that_a_seat_quotes_reaches_neither_the_log_nor_the_output(start, panel):
    password, key = "kH7" + "vq2Lm9xTz4Rw", "env" + "Key9f8a7b6c5d4e"
    title = f"{'word ' * 58}{password}"
    panel.flags("password", title=title, body=f"{password} and {key}", suggestion=password)
    repo = start({"a.py": f'password = "{password}"\n{password}()\n'}, checks=["ruff"])
    done = repo.run("local", env={"SERVICE_TOKEN": key})
    everything = done.stdout + done.stderr + repo.git("log", "-p", "refs/roundtable/local")
    assert (done.returncode, password[:9] in everything, key in everything) == (1, False, False)


def test_dismissing_from_the_command_line(start, panel):
    panel.flags("bug")
    repo = start({"a.py": "bug\n"})
    assert repo.run("dismiss", "F1", "--reason", "Intended.").returncode == 2
    repo.review()
    assert repo.run("dismiss", "F2", "--reason", "Intended.").returncode == 2
    assert "approved" in repo.run("dismiss", "F1", "--reason", "Intended.").stdout
    for command in (["local"], ["findings", "--format", "markdown"], ["explain"]):
        said = repo.run(*command).stdout
        assert "3 of 3 reviewers objected only to what was dismissed (2 needed)" in said
        assert said.count("overruled") == 3 and "reviewers approved" not in said
    repo.commit({"a.py": "above\nbug\n"})
    assert (repo.review()["findings"][0]["status"], repo.review()["exit"]) == ("dismissed", 0)
    repo.commit({"a.py": "above\nbug = worse\n"})
    assert repo.review()["exit"] == 1


def test_a_real_catch_is_seen_beside_an_approval_with_both_sides(start, panel):
    panel.flags("TTL = 0", by=["r1"])
    panel.set("r2", rates="medium")
    panel.set("r3", votes="refute")
    repo = start({"a.py": "TTL = 0\n"})
    (finding,) = repo.review()["findings"]
    assert (finding["status"], finding["severity"]) == ("advisory", "medium")
    assert (finding["has_thread"], finding["ratings"]) == (True, {"r1": "high", "r2": "medium"})
    assert [opinion["severity"] for opinion in finding["split"]] == ["high", "medium", None]
    for form in ("text", "markdown"):
        shown = repo.run("local", "--format", form).stdout
        assert "Approved with 1 finding to read" in shown
        assert "r1 rates it high: r1 checked" in shown and "r3 refutes it: r3 checked" in shown
    assert repo.run("verify").returncode == 0
