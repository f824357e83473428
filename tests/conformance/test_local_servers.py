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
# Ends in the token that makes the model read a file, until the last message is a tool's result.
TEMPLATE_WITH_TOOLS = """\
{{ range .Tools }}{{ .Function.Name }} {{ end }}{{ $role := "" }}
{{ range .Messages }}{{ $role = .Role }}{{ .Role }}: {{ .Content }}{{ if .ToolCalls }}
{{- range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}{{ end }}
{{ end }}assistant:{{ if ne $role "tool" }}<filename>{{ end }}"""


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


@contextmanager
def ollama_seat(env, folder, template=None):
    url, recipe = f"http://127.0.0.1:{free_port()}", folder / "Modelfile"
    lines = [f"FROM {write_model(env, folder)}", "PARAMETER num_thread 1"]
    recipe.write_text("\n".join([*lines, f'TEMPLATE """{template}"""' if template else ""]))
    env = env | {"OLLAMA_HOST": url, "OLLAMA_CONTEXT_LENGTH": str(CONTEXT), "OLLAMA_NO_CLOUD": "1"}
    with serving([OLLAMA, "serve"], env, url):
        subprocess.run([OLLAMA, "create", "approving", "--file", recipe], env=env, check=True)
        yield {"model": "ollama:approving", "base_url": url}


@isolated
def test_ollama_cuts_a_prompt_that_does_not_fit_and_is_caught(env, repo, tmp_path):
    with ollama_seat(env, tmp_path) as seat:
        check_only_what_fits_is_approved(repo, seat, "OLLAMA_CONTEXT_LENGTH=")


@isolated
def test_a_tool_result_cannot_push_the_change_out_of_ollamas_context(env, repo, tmp_path):
    with ollama_seat(env, tmp_path, TEMPLATE_WITH_TOOLS) as seat:
        repo.commit({"notes.txt": "Short.\n"})
        assert review_of(50, repo, seat)["verdict"] == "approved"
        repo.git("checkout", "-q", "main")
        # It fits beside the rules, but not beside the change too.
        repo.commit({"notes.txt": "A note of some ten tokens or so.\n" * 150})
        report = review_of(51, repo, seat)
    assert report["verdict"] == "incomplete"
    assert "OLLAMA_CONTEXT_LENGTH=" in json.dumps(report)
