"""Real llama.cpp and Ollama with a context that is too small, and no network but loopback.

The model approves whatever it is shown, so only the product can stop an unread change from passing.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import pytest

from tests.support.namespace import TOP, isolated

pytestmark = pytest.mark.conformance

TOOLS = TOP / ".tools/local-servers"
LLAMA_SERVER, OLLAMA = TOOLS / "llama.cpp/bin/llama-server", TOOLS / "ollama/bin/ollama"
CONTEXT = 4096
# Just over the context, and several times its size.
TOO_MANY_LINES = (115, 700)


def write_model(env, folder):
    assert OLLAMA.exists(), "Run tests/conformance/install/local-servers.sh"
    script, model = TOP / "tests/support/approving_model.py", folder / "model.gguf"
    command = [sys.executable, "-P", script, TOOLS / "tokenizer", model]
    subprocess.run(command, env={**env, "PYTHONPATH": str(TOOLS / "python")}, check=True)
    return model


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


def answers(url):
    with suppress(OSError), urlopen(url, timeout=5):
        return True
    return False


@contextmanager
def serving(command, env, health_url):
    with subprocess.Popen(command, env=env, start_new_session=True) as server:
        try:
            deadline = time.monotonic() + 120
            while not answers(health_url):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def review_of(lines, repo, seat):
    repo.git("checkout", "-q", "main")
    code = "".join(
        f"limit_{n} = {{'name': 'limit_{n}', 'default': {n * 7}}}\n" for n in range(lines)
    )
    repo.branch(f"work-{lines}", {"limits.py": code})
    config = repo.path.with_name("panel.yml")
    config.write_text(json.dumps({"seats": [{"name": "local", **seat}], "timeout_seconds": 120}))
    return repo.review("--config", config)


def check_only_what_fits_is_approved(repo, seat, remedy):
    report = review_of(3, repo, seat)
    assert (report["verdict"], report["exit"]) == ("approved", 0), report
    for lines in TOO_MANY_LINES:
        report = review_of(lines, repo, seat)
        assert (report["verdict"], report["exit"]) == ("incomplete", 3), report
        assert remedy in json.dumps(report)
        assert "`batch_chars`" in json.dumps(report)


@isolated
def test_llama_cpp_refuses_a_prompt_that_does_not_fit(env, repo, tmp_path):
    port, model = free_port(), write_model(env, tmp_path)
    command = [LLAMA_SERVER, "--offline", "--model", model, "--port", str(port)]
    command += ["--ctx-size", str(CONTEXT), "--parallel", "1", "--threads", "1"]
    url = f"http://127.0.0.1:{port}"
    with serving(command, env, f"{url}/health"):
        seat = {"model": "openai:approving", "base_url": f"{url}/v1"}
        check_only_what_fits_is_approved(repo, seat, "larger context")


@isolated
def test_ollama_cuts_a_prompt_that_does_not_fit_and_is_caught(env, repo, tmp_path):
    url, recipe = f"http://127.0.0.1:{free_port()}", tmp_path / "Modelfile"
    recipe.write_text(f"FROM {write_model(env, tmp_path)}\nPARAMETER num_thread 1\n")
    env = env | {"OLLAMA_HOST": url, "OLLAMA_CONTEXT_LENGTH": str(CONTEXT), "OLLAMA_NO_CLOUD": "1"}
    with serving([OLLAMA, "serve"], env, url):
        create = [OLLAMA, "create", "approving", "--file", recipe]
        subprocess.run(create, env=env, check=True)
        seat = {"model": "ollama:approving", "base_url": url}
        check_only_what_fits_is_approved(repo, seat, "OLLAMA_CONTEXT_LENGTH=")
