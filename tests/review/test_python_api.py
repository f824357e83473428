import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import roundtable_bot
from tests.support.replies import reply


@pytest.fixture
def buggy(start, panel):
    panel.flags("TTL = 0")
    return start({"auth.py": "TTL = 0\n"})


def test_the_functions_and_the_commands_share_one_review(buggy, panel, capfd):
    report = roundtable_bot.review(str(buggy.path))
    assert (report.verdict, report.exit_code, report.calls) == ("changes_requested", 1, 3)
    assert [(f.id, f.path, f.line) for f in report.findings] == [("F1", "auth.py", 1)]
    assert report.blockers == report.findings
    assert capfd.readouterr() == ("", "")

    stored = roundtable_bot.findings(buggy.path, "branch-work")
    assert stored == roundtable_bot.findings(buggy.path, "work")
    assert stored == roundtable_bot.findings(buggy.path)
    assert stored.findings == report.findings
    for command in ("local", "findings"):
        done = buggy.run(command, "--format", "json")
        assert (done.returncode, json.loads(done.stdout)) == (1, stored.as_json())
    assert "F1 high, confirmed" in buggy.run("findings", "work").stdout
    assert len(panel.calls()) == 3


def test_failed_seats_give_a_verdict_and_a_running_event_loop_is_no_obstacle(buggy, panel):
    async def in_a_notebook():
        return roundtable_bot.review(buggy.path)

    panel.set(fails=True)
    assert asyncio.run(in_a_notebook()).verdict == "incomplete"


def test_files_beside_the_config_are_looked_for_in_the_repository(repo, panel, tmp_path):
    repo.branch("work", {"a.txt": "a\n"})
    repo.write({"seat.sh": "cat >/dev/null; echo '{\"findings\": []}'\n"})
    config = tmp_path / "config.yml"
    config.write_text(panel.config(seats=[{"name": "own", "command": ["sh", "seat.sh"]}]))
    assert roundtable_bot.review(repo.path, "main", config).verdict == "approved"


def test_wrong_calls_raise_an_error_that_names_the_cause(buggy, tmp_path):
    review, findings = roundtable_bot.review, roundtable_bot.findings
    for call, cause in [
        (lambda: review(tmp_path / "nowhere"), "nowhere"),
        (lambda: review(tmp_path), "not in a git repository"),
        (lambda: review(buggy.path, base="mian"), "mian"),
        (lambda: review(buggy.path, config=tmp_path / "none.yml"), "none.yml"),
        (lambda: review(buggy.path, work="stage"), "staged"),
        (lambda: findings(buggy.path), "not been reviewed"),
        (lambda: findings(buggy.path, "pr-7"), "git fetch"),
    ]:
        with pytest.raises(roundtable_bot.UsageError, match=cause):
            call()


def test_the_example_in_the_docs_runs(buggy):
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text()
    example = re.search(r"(?s)## Call it from Python.*?```python\n(.*?)```", page)[1]
    done = subprocess.run(
        [sys.executable, "-c", example], cwd=buggy.path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout == "F1 confirmed auth.py 1 TTL = 0\nchanges_requested\n"


def test_a_local_review_imports_no_table_host_page_or_sandbox():
    script = "import sys, roundtable_bot.cli.local; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    unused = ("core.table", "core.talk", "hub", "pages", "pulls", "sandbox", "reviews.prover")
    assert "roundtable_bot.api" in loaded
    assert not {f"roundtable_bot.{name}" for name in unused} & set(loaded)


def test_help_imports_no_engine():
    script = (
        "import sys, typer, roundtable_bot.cli.app as cli\n"
        "cli.app(['--help'], standalone_mode=False)\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "roundtable_bot.cli.app" in loaded
    assert not {"roundtable_bot.core", "pydantic", "jinja2", "rich"} & set(loaded)


def test_a_reply_makes_the_next_review_vote_on_that_finding_alone(buggy, panel):
    roundtable_bot.review(buggy.path)
    assert reply(buggy, "f1", "Thanks.") is None
    assert reply(buggy, "f1", "Zero is meant.").state == "pending"
    panel.set(votes="refute")
    report = roundtable_bot.review(buggy.path)
    assert (report.verdict, len(panel.calls("vote")), report.calls) == ("approved", 3, 3)


def test_reopen_undoes_a_local_dismissal_and_its_precedent(buggy):
    roundtable_bot.review(buggy.path)
    buggy.run("dismiss", "F1", "--reason", "It is meant.")
    assert "is now: changes requested" in buggy.run("reopen", "f1", "--topic", "work").stdout
    assert buggy.run("precedents", "--format", "json").stdout.strip() == "[]"
    again = buggy.run("reopen", "F1")
    assert (again.returncode, "not dismissed" in again.stderr) == (2, True)
