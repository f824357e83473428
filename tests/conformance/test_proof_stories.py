"""From a finding to its fix, with the real sandbox and test runners, and scripted models."""

import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.proofs import BAD, FLAG, GOOD, patch_to
from tests.support.repos import BIN

pytestmark = pytest.mark.conformance


def program(name):
    found = shutil.which(name)
    assert found, f"{name} is missing: run `make conformance`."
    return Path(found).resolve()


def pytest_file(check, imports="from calc import half"):
    text = f"{imports}\n\n\ndef test_half():\n    assert {check}\n"
    return {"path": "tests/test_half.py", "text": text}


def node_file(check, module="../calc.js"):
    text = (
        "const assert = require('node:assert');\nconst { test } = require('node:test');\n"
        f"const {{ half }} = require('{module}');\n\ntest('half', () => assert.equal({check}));\n"
    )
    return {"path": "test/half.test.js", "text": text}


def python_project():
    # A virtual environment whose path file finds the code, as an editable install does.
    packages = Path(pytest.__file__).parents[1]
    setup = (
        f"{os.path.realpath(sys.executable)} -m venv --without-pip .venv\n"
        f'printf "%s\\n" "$PWD" {packages} > "$(echo .venv/lib/*/site-packages)/a.pth"'
    )
    run = ".venv/bin/python -m pytest -q {test}"
    return {
        "prove": {"setup": setup, "run": run, "mounts": [sys.base_prefix, str(packages)]},
        "files": ("calc.py", GOOD, BAD, FLAG),
        "tests": [
            {
                **pytest_file("half(3) == 1.5", "from nowhere import half"),
                "control": pytest_file("1"),
            },
            pytest_file("half(2) == 1"),
            pytest_file("half(3) == 1.5"),
        ],
        "output": "assert 1 == 1.5",
        "patch": patch_to("n / 2.0"),
        "outside": [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"],
    }


def node_project():
    node, line = program("node"), "exports.half = (n) => {};\n".format
    hunk = f"@@ -1 +1 @@\n-{line('n >> 1')}+{line('n * 0.5')}"
    return {
        "prove": {"run": f"{node} --test {{test}}", "mounts": [str(node.parents[1])]},
        "files": ("calc.js", line("n / 2"), line("n >> 1"), "n >> 1"),
        "tests": [
            {**node_file("half(3), 1.5", "../nowhere.js"), "control": node_file("1, 1")},
            node_file("half(2), 1"),
            node_file("half(3), 1.5"),
        ],
        "output": "1 == 1.5",
        "patch": {"summary": "Halves.", "patch": f"--- a/calc.js\n+++ b/calc.js\n{hunk}"},
        "outside": [node, "--test"],
    }


@pytest.mark.parametrize("make", [python_project, node_project])
def test_a_regression_is_proved_fixed_and_kept_as_a_test(start, panel, env, make):
    project = make()
    Path(env["PATH"].split(":")[0], "bwrap").symlink_to(program("bwrap"))
    path, good, bad, flag = project["files"]
    panel.flags(flag)
    panel.set("prover", replies={"prove": project["tests"]})
    panel.set("planner", replies={"fix": [project["patch"]]})
    settings = {"prove": project["prove"], "planner": panel.seat("planner")}
    repo = start({path: bad}, {path: good, ".gitignore": "__pycache__\n"}, **settings)
    assert "the sandbox works" in repo.run("doctor", "--offline").stdout

    proof = repo.review()["findings"][0]["proof"]
    assert proof["state"] == "proved" and project["output"] in proof["runs"][0]["output"]
    earlier = panel.calls("prove")[-1]["attempts"]
    assert [each["runs"][0]["outcome"] for each in earlier] == ["not_started", "passed"]

    # The seats take a rewording for a fix. The proof does not.
    repo.commit({path: bad.replace(flag, flag.replace(" ", ""))})
    report = repo.review()
    assert (report["exit"], report["findings"][0]["status"]) == (1, "disputed")
    repo.commit({path: bad})

    def saved_test_passes():
        command = [*project["outside"], proof["path"]]
        return not subprocess.run(command, cwd=repo.path, env=env, capture_output=True).returncode

    assert repo.run("prove", "F1", "--save").returncode == 0
    assert not saved_test_passes()
    fixed = repo.run("fix", "F1").stderr
    assert "With the fix, the proof of F1 passes." in fixed
    repo.git("merge", "-q", fixed.split()[-1])
    assert saved_test_passes()

    repo.commit({}, "Keep the proof")
    report = repo.review()
    assert (report["exit"], report["findings"][0]["status"]) == (0, "fixed")
    assert len(panel.calls("prove")) == 3
    verified = repo.run("verify", "--rerun")
    assert verified.returncode == 0 and verified.stdout.count("as recorded") == 5


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_review_that_is_stopped_takes_its_sandbox_with_it(start, panel, env, tmp_path, stop):
    Path(env["PATH"].split(":")[0], "bwrap").symlink_to(program("bwrap"))
    (shared := tmp_path / "shared").mkdir()
    os.mkfifo(shared / "pipe")
    panel.flags(FLAG)
    waits = {"path": "waits.sh", "text": f"exec 3>{shared}/pipe; echo up >&3; sleep 100"}
    panel.set("prover", replies={"prove": [waits]})
    prove = {"run": "sh {test}", "mounts": [str(shared)]}
    repo = start({"calc.py": BAD}, {"calc.py": GOOD}, prove=prove)
    reader = os.open(shared / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    command = [BIN / "roundtable-bot", "local"]
    with open(reader, "rb", 0) as pipe, subprocess.Popen(command, cwd=repo.path, env=env) as review:
        assert select.select([pipe], [], [], 60)[0] and pipe.read(10) == b"up\n"
        review.send_signal(stop)
        assert review.wait(30) != 0
        # The pipe ends when its last writer does.
        assert select.select([pipe], [], [], 30)[0] and pipe.read(10) == b""
    assert repo.run("verify").returncode == 0
