import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer
from tests.support.repos import BIN, Repo

DEMO = Path(__file__).parent.parent / "examples/demo.py"
BUGS = [
    {"path": "shop/orders.py", "line": line, "severity": "high", "title": title, "body": title}
    for line, title in ((18, "SQL injection"), (23, "The first page is skipped"))
]


def demo(env, *args):
    return subprocess.run([sys.executable, DEMO, *args], env=env, capture_output=True, text=True)


def test_the_checks_find_their_share_of_the_bugs(env):
    done = demo(env)
    assert done.returncode == 0
    assert (done.stdout.count("found as"), done.stdout.count("needs a model")) == (2, 2)
    recording = done.stdout.partition("A RECORDING")[2]
    assert (recording.count(", proved: "), recording.count("votes to uphold")) == (4, 3)


def test_the_recording_is_a_valid_log_of_the_samples_commits(tmp_path, env):
    script, sample = runpy.run_path(str(DEMO)), Repo(tmp_path, env)
    script["commit_sample"](tmp_path)
    script["load_recording"](tmp_path)
    verified = sample.run("verify")
    assert verified.returncode == 0, verified.stdout
    assert sample.git("rev-parse", "HEAD").strip() in script["RECORDING"].read_text()


@pytest.mark.parametrize(("findings", "code", "found"), [(BUGS, 0, 4), ([], 1, 2)])
def test_with_a_model_it_must_find_them_all(findings, code, found, tmp_path, monkeypatch, capfd):
    script = runpy.run_path(str(DEMO))
    # Through the installed command it is a fork, which need not import the model's SDK again.
    script["PROGRAM"][:] = [BIN / "roundtable-bot"]
    with ModelServer(lambda call: {"findings": findings, "summary": "Coupons."}) as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        assert script["review_sample"](tmp_path) == code
    assert capfd.readouterr().out.count("found as") == found


def test_it_reviews_the_users_own_repository(repo, env):
    repo.branch("work", {"a.py": "print(undefined)\n"})
    done = demo(env, repo.path)
    assert (done.returncode, "Undefined name" in done.stdout) == (0, True)
