"""A shortcut that stops applying would only make the suite slow, so these say that it does."""

import subprocess
from pathlib import Path

import pytest

import roundtable_bot
from tests.support import scripted_seat
from tests.support.fork_server import SYS_CLONE
from tests.support.repos import BIN

BOTH_WAYS = ["shortcut", pytest.param("cold", marks=pytest.mark.cold)]


@pytest.mark.skipif(not SYS_CLONE, reason="Runs are not forked on this system.")
@pytest.mark.parametrize("way", BOTH_WAYS)
def test_a_run_is_a_fork_unless_the_test_is_cold(way, is_cold, tmp_path):
    waits_for_a_key = [BIN / "roundtable", "auth", "grok"]
    with subprocess.Popen(waits_for_a_key, cwd=tmp_path, stdin=subprocess.PIPE) as run:
        command = Path(f"/proc/{run.pid}/cmdline").read_text()
        run.kill()
    assert ("fork_server" in command) != is_cold


@pytest.mark.parametrize("way", [*BOTH_WAYS, pytest.param("forked", marks=pytest.mark.forked)])
def test_a_run_that_is_waited_for_needs_no_process(way, is_cold, repo, monkeypatch):
    monkeypatch.setattr("roundtable_bot.cli.app.__version__", "of this process")
    stayed_here = "of this process" in repo.run("--version").stdout
    assert stayed_here == (way == "shortcut" and not is_cold)


@pytest.mark.parametrize("way", BOTH_WAYS)
def test_a_scripted_seat_is_a_thread_unless_the_test_is_cold(way, is_cold, start, monkeypatch):
    real, calls = scripted_seat.answer, []
    monkeypatch.setattr(scripted_seat, "answer", lambda *call: calls.append(call) or real(*call))
    assert roundtable_bot.review(start({"a.txt": "a\n"}).path).verdict == "approved"
    assert len(calls) == (0 if is_cold else 3)
