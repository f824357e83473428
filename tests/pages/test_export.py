"""What a page shows of logs and diffs. tests/conformance has the tests that need a browser."""

import html
import json
import re
from pathlib import Path

import pytest

from roundtable_bot.audit.timeline import timeline_of
from roundtable_bot.log.store import LOCAL_REF
from roundtable_bot.log.topics import file_of, topic_id, topic_name
from roundtable_bot.pages.export import export
from tests.support.replies import reply

SAMPLES = Path(__file__).parents[1] / "log"
ROW = r'class="row (\w+)( marked)?" data-old="(\d*)" data-new="(\d*)">(.*)</div>|<article .* id="(F\d)"'  # noqa: E501


def page_of(repo, topic):
    return export(timeline_of(repo.path, topic), repo.env, None)


@pytest.mark.parametrize("sample", ["format-1", "format-2"])
def test_every_kind_of_topic_has_a_page_without_its_commits(repo, sample):
    logs = {file.stem: file.read_bytes() for file in (SAMPLES / sample).glob("*.jsonl")}
    repo.git("update-ref", LOCAL_REF, repo.commit({file_of(t): text for t, text in logs.items()}))
    pages = {topic: page_of(repo, topic) for topic in logs}
    assert all(f"verify {topic}<" in page and "<form" not in page for topic, page in pages.items())
    assert any("lacks the reviewed commits" in page for page in pages.values())


def test_findings_stand_after_their_lines_and_secrets_are_masked(start, panel):
    token, key = "ghp_" + "Zq8x1Lm4Vt7c" * 3, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
    pem = f"-----BEGIN PRIVATE KEY-----\n{key}\n{key[::-1]}\n-----END PRIVATE KEY-----\n"
    old = "".join(f"v{number} = {number}\n" for number in range(1, 31))
    new = old.replace("v2 = 2\n", "").replace("v30 = 30", "v30 = '<b>'")
    base = {"a.py": old, "gone.env": f"TOKEN={token}\n", "other.py": "x = 1\n"}
    files = {"a.py": new, "gone.env": None, "k.txt": f"{pem}after\n"}
    repo = start(files, base)
    said = {"severity": "high", "body": "Look."}
    panel.set(
        raises=[
            {**said, "title": "Wrong total", "path": "a.py", "line": 14, "end_line": 15},
            {**said, "title": "Stale notes", "path": "k.txt", "line": 5},
        ]
    )
    ids = {finding["path"]: finding["id"] for finding in repo.review()["findings"]}
    page = page_of(repo, "work")
    rows = [
        finding or (kind, bool(marked), was, now, html.unescape(re.sub("<.*?>", "", text)))
        for kind, marked, was, now, text, finding in re.findall(ROW, page)
    ]
    assert ("del", False, "2", "", "v2 = 2") in rows
    assert ("ins", False, "", "29", "v30 = '<b>'") in rows
    assert rows[rows.index(ids["a.py"]) - 1] == ("span", True, "", "15", "v16 = 16")
    assert rows[rows.index(ids["k.txt"]) - 1] == ("ins", True, "", "5", "after")
    assert ("del", False, "1", "", "TOKEN=[redacted]") in rows
    assert not any(secret in page for secret in (token, key, key[::-1]))

    repo.write({"a.py": old})
    repo.review("--uncommitted", "--base", "main")
    assert "The branch has changed" not in page_of(repo, "work")
    repo.commit({"new.py": "y = 1\n"})
    assert "The branch has changed" in page_of(repo, "work")


@pytest.mark.parametrize(
    ("branch", "refs"),
    [("fix/log-in/2", []), ("größe#1", ["refs/heads/größe#1"]), ("a+b", ["refs/remotes/o/a+b"])],
)
def test_a_topic_is_named_for_its_branch(branch, refs):
    assert topic_name(topic_id("branch", branch), refs) == branch


def test_a_dismissal_is_not_shown_as_the_panels_answer_to_a_reply(start, panel):
    panel.flags("TTL = 0")
    repo = start({"app.py": "TTL = 0\n"})
    repo.review()
    reply(repo, "F1", "Zero means for ever.")
    assert "votes on this reply" in repo.run("log", "work", "--format", "html").stdout
    repo.run("dismiss", "F1", "--reason", "Intended.")
    page = repo.run("log", "work", "--format", "html").stdout
    assert "The panel read the reply" not in page and "2 needed, and overruled seats count" in page
    assert json.loads(repo.run("stats", "--format", "json").stdout)["topics"] == 1


def test_a_change_of_mode_is_shown(start):
    repo = start({"a.py": "x = 1\n"}, {"run.sh": "echo\n"})
    (repo.path / "run.sh").chmod(0o755)
    repo.commit({})
    repo.review()
    assert re.findall(r"mode \d+ → \d+", page_of(repo, "work")) == ["mode 100644 → 100755"]


def test_a_plan_waits_for_its_merge_only_until_it_is_merged(start):
    path = ".roundtable/plans/retry.md"
    repo = start({path: "# Retry\n"})
    repo.review()
    assert "It waits for your merge" in page_of(repo, "plan-retry")
    repo.git("checkout", "-q", "main")
    repo.commit({path: "# Retry\n"}, "Squashed")

    repo.branch("tidy", {path: None})
    repo.review()
    assert "<title>Approved: tidy" in page_of(repo, "tidy")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "tidy")
    assert "<title>Merged: retry" in page_of(repo, "plan-retry")
