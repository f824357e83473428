import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer
from tests.support.repos import BIN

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


@pytest.mark.parametrize(("findings", "code", "found"), [(BUGS, 0, 4), ([], 1, 2)])
def test_with_a_model_it_must_find_them_all(findings, code, found, tmp_path, monkeypatch, capfd):
    script = runpy.run_path(str(DEMO))
    # Through the installed command it is a fork, which need not import the model's SDK again.
    script["LOCAL"][:] = [BIN / "roundtable-bot", "local"]
    with ModelServer(lambda call: {"findings": findings, "summary": "Coupons."}) as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        assert script["review_sample"](tmp_path) == code
    assert capfd.readouterr().out.count("found as") == found


def test_it_reviews_the_users_own_repository(repo, env):
    repo.branch("work", {"a.py": "print(undefined)\n"})
    done = demo(env, repo.path)
    assert (done.returncode, "Undefined name" in done.stdout) == (0, True)
