import shutil

import pytest

from tests.support.model_server import ModelServer
from tests.support.repos import Repo

FINDING = {"path": "a.py", "line": 1, "severity": "high", "title": "Zero", "body": "It expires."}


def one_seat_objects(call):
    if call.task == "vote":
        return {"votes": [{"id": "F1", "reason": "It does.", "vote": "uphold"}]}
    if call.task == "review":
        return {"findings": [FINDING] if "What an attacker" in call.prompt else []}
    return {"summary": "It changes a limit.", "duplicates": []}


# Only a cold start also counts the calls that GitPython makes when it is imported.
@pytest.mark.parametrize(
    "seats", [pytest.param("an API and a remote", marks=pytest.mark.cold), "commands and no remote"]
)
def test_a_small_review_starts_at_most_15_git_processes(repo, panel, tmp_path, env, seats):
    panel.flags("TTL = 0", by=["r1"])
    config = f"seats: {[panel.seat(name) for name in panel.names]}"
    on_api = "API" in seats
    config = "model: openai:gpt-4o" if on_api else config
    repo.commit({".roundtable/config.yml": config, "a.py": "TTL = 1\n"})
    if on_api:
        repo.git("clone", "-q", ".", tmp_path / "clone")
        repo = Repo(tmp_path / "clone", env)
    repo.branch("work", {"a.py": "TTL = 0\n"})
    # With a log, a review also looks for renames and for what was dismissed at a hook.
    repo.run("local", "--topic", "earlier", "--base", "HEAD")
    shim, log = tmp_path / "git", tmp_path / "started"
    shim.write_text(f'#!/bin/sh\necho "$*" >> {log}\nexec {shutil.which("git")} "$@"\n')
    shim.chmod(0o755)

    with ModelServer(one_seat_objects) as model:
        report = repo.review(env={**model.environ, "PATH": f"{tmp_path}:{env['PATH']}"})

    assert report["exit"] == 1 and len(report["findings"][0]["votes"]) == 3
    assert 0 < len(log.read_text().splitlines()) <= 15
