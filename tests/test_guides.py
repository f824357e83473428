"""Every shell block of the manual is run, in order. The models are scripted, and GitHub is fake."""

import inspect
import json
import re
import signal
import sys
from pathlib import Path

import pytest

from tests.github.test_own_app import variables
from tests.support import proofs
from tests.support.github.fixtures import github
from tests.support.github.settings import ADMIN_TOKEN
from tests.support.guides import PAGES, TOP, Reader, blocks
from tests.support.hosts.scenes import CONFIG, configure
from tests.support.model_server import ModelServer, Use

__all__ = ["github"]

# Their blocks show a command's form, or say how a long measurement is taken.
NOT_GUIDES = ("cli.md", "measurements.md")
GUIDES = [name for name, page in PAGES.items() if name not in NOT_GUIDES and blocks(page)]
STORIES = {}
BUG = {"calc.py": proofs.BAD}
FINDING = {"path": "shop.py", "line": 3, "severity": "high", "title": "No / 100", "body": "Wrong."}


def story(page):
    return lambda function: STORIES.setdefault(page, function)


def test_every_page_with_commands_has_a_story():
    assert set(STORIES) == set(GUIDES)


@pytest.mark.stress
@pytest.mark.parametrize("page", GUIDES)
def test_the_commands_of_a_page_work(page, repo, env, request):
    reader = Reader(PAGES[page], repo.path, env)
    _, *fixtures = inspect.signature(STORIES[page]).parameters
    STORIES[page](reader, *map(request.getfixturevalue, fixtures))
    assert not reader.waiting, "no test runs these commands"


def answer(call):
    """A model that knows one bug, that of start.md."""
    is_wrong = bool(re.search(r"(?m)\+.*price \* percent$", call.prompt))
    if "word.txt" in call.prompt:
        found = {"findings": [{"title": str(call.tool_results)}]}
        return found if call.tool_results else Use("read_file", {"path": "word.txt"})
    return {
        "review": {"findings": [FINDING] if is_wrong else []},
        "vote": {"votes": [{"id": "F1", "vote": "refute", "reason": "It divides now."}]},
        "moderate": {"action": "synthesize", "guidance": "Enough."},
        "speak": "It depends on the load.\n\nVERDICT: CONSENSUS",
        "other": {"summary": "Adds discounts.", "duplicates": []},
    }[call.task]


@pytest.fixture
def model():
    with ModelServer(answer) as server:
        yield {"ANTHROPIC_BASE_URL": server.url}


@pytest.fixture
def keyed_model(model):
    return model | {"ANTHROPIC_API_KEY": "a-key-for-the-scripted-model"}


@story("README.md")
def readme(reader, model, repo, tmp_path):
    # A clone in which pip has nothing left to do, since the tests reach no package index.
    reader.folder = clone = tmp_path / "clone"
    (clone / ".venv").mkdir(parents=True)
    for name in ("Makefile", "pyproject.toml", "docs", "examples", "tests"):
        (clone / name).symlink_to(TOP / name)
    for name in ("bin", "lib", "pyvenv.cfg"):
        (clone / ".venv" / name).symlink_to(Path(sys.prefix, name))
    for name in (".installed", ".installed-dev"):
        (clone / ".venv" / name).touch()
    reader.env |= model | {"PYTEST_ADDOPTS": "tests/test_docs.py -k schema_refuses"}
    assert "passed" in reader.run("make test")

    repo.branch("work", {"calc.py": proofs.GOOD})
    reader.replace["your-repository"] = str(repo.path)
    assert "pproved" in reader.run()


@story("start.md")
def get_started(reader, model, tmp_path):
    reader.folder = tmp_path
    reader.env |= model | {"BROWSER": "true"}
    assert "F1 high, confirmed" in reader.run("roundtable-bot local")
    assert "No / 100" in reader.run("explain")
    reader.run("git commit -am")
    assert re.search("F1.* fixed", reader.run("roundtable-bot local"))


@story("red-pull-request.md")
def red_pull_request(reader, github, panel, tmp_path):
    configure(github, panel, planner=panel.seat("planner"))
    panel.flags(proofs.FLAG)
    panel.set("planner", replies={"fix": [proofs.patch_to("n / 2")]})
    clone = github.clone(tmp_path / "clone")
    pr = github.open_pr(BUG)
    reader.folder, reader.replace = clone.path, {"pr-7": "pr-1"}
    reader.run("fix pr-7")
    assert clone.git("show", "roundtable/fix/pr-1:calc.py") == proofs.GOOD.strip()

    clone.git("switch", "-q", pr.branch)
    assert "roundtable/fix/" in reader.run()


@story("github.md")
def on_github(reader, github, repo):
    repo.git("remote", "add", "origin", f"{github.html_url}.git")
    reader.env |= variables(github, "")
    reader.replace["OWNER/REPO@REF"] = "acme/roundtable-bot@v1"
    # GitHub's own program is not under test.
    gh = reader.tools / "gh"
    gh.write_text(f'#!/bin/sh\n[ "$1" != auth ] || echo {ADMIN_TOKEN}\n')
    gh.chmod(0o755)
    reader.run("--app", stdin="y\n")
    assert len(github.settings.apps) == 1
    reader.run("doctor --github")
    repo.write({CONFIG: "quorum: all\n"})
    reader.run()
    workflow = (repo.path / ".github/workflows/roundtable.yml").read_text()
    assert "review-matrix.yml" in workflow and "environment: roundtable" in workflow
    assert (repo.path / CONFIG).read_text() == "quorum: all\n"


@story("hosts.md")
def on_other_hosts(reader, start, panel, tmp_path):
    panel.flags(proofs.FLAG)
    repo = start(BUG)
    reader.replace["OWNER/REPO@REF"] = "acme/roundtable-bot@v1"
    reader.run("--gitlab")
    assert (repo.path / ".gitea/workflows/roundtable.yml").exists()
    assert (repo.path / ".gitlab-ci.yml").exists()

    repo.git("clone", "-q", "--bare", ".", tmp_path / "server.git")
    repo.git("remote", "add", "origin", tmp_path / "server.git")
    reader.env |= {"CHANGE_ID": "12", "CHANGE_TARGET": "main"}
    reader.run("roundtable-bot local", exits=1)
    assert "approved" in reader.run()


@story("models.md")
def models(reader, keyed_model, repo):
    repo.branch("work", {"shop.py": "PRICE = 1\n"})
    repo.write({"new.yml": "model: anthropic:sonnet\n", "reply.json": '{"findings": []}'})
    reader.env |= keyed_model
    assert "correctness" in reader.run("stats")
    reader.run("roundtable-bot turns")
    listed = json.dumps(json.loads(repo.run("turns", "--seat", "design", "--format=json").stdout))
    reader.replace["TURN"] = re.search(r'"id": "(\w+)"', listed)[1]
    assert "PRICE = 1" in reader.run("read_diff")
    reader.run()


@story("eval.md")
def evaluation(reader, repo, panel):
    repo.commit({CONFIG: panel.config(), "other.yml": panel.config(quorum="all"), **BUG})
    repo.commit({"calc.py": proofs.GOOD}, "Fix the half of an odd number")
    assert "recall" in reader.run().lower()


@story("proofs.md")
def proving(reader, start, panel, env, tmp_path):
    proofs.stand_in_sandbox(env, tmp_path / "sandbox")
    panel.flags(proofs.FLAG)
    panel.set("prover", replies={"prove": [proofs.PROOF]})
    repo = start(BUG, {"calc.py": proofs.GOOD}, prove=proofs.PROVE, prover=panel.seat("prover"))
    reader.run()
    assert (repo.path / proofs.PROOF["path"]).exists()


@story("plans.md")
def plans(reader, repo, panel):
    repo.commit({CONFIG: panel.config(planner=panel.seat("planner"))})
    repo.branch("retry-uploads", {"upload.py": "TRIES = 3\n"})
    repo.git("switch", "-q", "main")
    drafts = [f"# Retry\n\n## Acceptance criteria\n\n- {what}\n" for what in ("Retries", "A cap")]
    panel.set("planner", replies={"speak": [{"text": text} for text in drafts]})
    assert "A cap" in reader.run()


@story("hub.md")
def hub(reader, env):
    Path(env["HOME"], ".cursor").mkdir()
    reader.run("install")
    assert "roundtable" in Path(env["HOME"], ".cursor/mcp.json").read_text()
    with reader.start() as server:
        is_serving = any("http://127.0.0.1:4545/" in line for line in server.stdout)
        server.send_signal(signal.SIGINT)
    assert is_serving


@story("ask-and-debate.md")
def talks(reader, keyed_model, repo):
    repo.write({"design.md": "One queue.\n"})
    reader.env |= keyed_model
    assert "It depends on the load." in reader.run()


@story("log.md")
def the_log(reader, github, panel, tmp_path):
    configure(github, panel)
    clone = github.clone(tmp_path / "clone")
    pr = github.open_pr({"calc.py": proofs.GOOD})
    reader.folder, reader.replace = clone.path, {"pr-7": "pr-1"}
    reader.run("git fetch")
    clone.git("switch", "-q", "-c", "work", pr.head)
    reader.run("precedents")

    assert clone.review()["exit"] == 0
    ref = "refs/roundtable/local"
    reader.replace["1a2b3c4"] = clone.git("rev-parse", ref)
    clone.git("switch", "-q", "--detach", ref)
    clone.git("update-ref", ref, clone.commit({".roundtable/topics/b6/branch-work.jsonl": "?\n"}))
    clone.git("switch", "-q", "work")
    assert clone.run("verify").returncode == 1
    reader.run()
