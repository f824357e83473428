"""Checks and seats from entry points. A folder on `sys.path` holds their packages."""

import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from pkgutil import resolve_name
from zipfile import ZipFile

import pytest

from roundtable_bot import plugin_process, review
from roundtable_bot.cli.doctor import diagnose
from roundtable_bot.config.checks import CHECKS, BuiltInCheck
from roundtable_bot.config.load import parse_config
from roundtable_bot.config.providers import PROVIDERS, find_provider
from roundtable_bot.errors import TurnError, UsageError
from tests.checks.conftest import change, reports  # noqa: F401
from tests.seats.harness import speak

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"
WORKFLOW = ".github/workflows/ci.yml"
SOURCE = """
import os, sys, time
from roundtable_bot.plugins import CheckFinding, SeatReply

def found(**changes):
    usual = dict(path="a.txt", line=1, rule="word", severity="high", title="A bad word")
    return [CheckFinding(**usual | changes)]

def noisy(files):
    print("Checking...")
    open(os.path.expanduser("~/runs"), "a").write("x")
    return []

def helped(files):
    assert not os.listdir(), "it runs among the files under review"
    import helper
    return helper.FINDINGS

def looks(files):
    open(os.path.expanduser("~/seen"), "w").write(" ".join(os.environ))
    return []

def raises(request): raise RuntimeError(f"no luck with {getattr(request, 'api_key', '')}")
def exits(_): sys.exit(0)
def dies(_): os._exit(0)
def hangs(_): time.sleep(60)
def nothing(_): return None
def text(_): return ""
def dicts(_): return [{"path": "a.txt"}]
def severe(_): return found(severity="blocker")
def stray(_): return found(path="b.txt")
def prose(_): return SeatReply(text="Looks good to me.")
def clean(_): return SeatReply(text='{"findings": []}', input_tokens=10**6, cost_usd=0.25)
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    yield folder
    find_provider.cache_clear()


@pytest.fixture
def install(site):
    def install(checks=(), seats=(), version="1.0", package="sample", **functions):
        """Each name is a function of SOURCE, unless `functions` says where else it is."""
        (site / "sample.py").write_text(SOURCE)
        info = site / f"{package}.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Name: {package}\nVersion: {version}\n")
        lines = []
        for group, names in {"checks": checks, "seats": seats}.items():
            lines += [f"[roundtable_bot.{group}]"]
            lines += [f"{name} = {functions.get(name, f'sample:{name}')}" for name in names]
        (info / "entry_points.txt").write_text("\n".join(lines))

    return install


@pytest.fixture
def ollama():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, body))
            reply = {"message": {"content": '{"findings": []}'}, "done_reason": "stop"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply | {"eval_count": 9}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_example_installs_and_its_check_and_seat_review(start, site, ollama, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=EXAMPLE, check=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    old = "steps:\r\n  - uses: a/old@v1\r\n"
    new = f"{old}  - uses: a/pinned@{'1a' * 20}\r\n  - uses: a/new@v2\r\n  - uses: ./own\r\n"
    seat = {"model": "native-ollama:qwen3:8b", "base_url": f"http://127.0.0.1:{ollama.server_port}"}
    repo = start({WORKFLOW: new}, {WORKFLOW: old}, seats=[seat], checks=["Pinned-Actions"])

    report = repo.review(env={"PYTHONPATH": str(site)})
    [finding] = report["findings"]
    assert report["verdict"] == "changes_requested"
    assert (finding["check"], finding["path"], finding["line"]) == ("pinned-actions", WORKFLOW, 4)
    [(path, body)] = ollama.requests
    assert (path, body["model"]) == ("/api/chat", "qwen3:8b")
    assert "a/new@v2" in body["messages"][0]["content"]
    assert "findings" in body["format"]["properties"]

    repo.run("dismiss", finding["id"], "--reason", "It is ours.")
    repo.commit({WORKFLOW: f"name: CI\r\n{new}"})
    again = review(repo.path)
    assert [(each.line, each.status) for each in again.findings] == [(5, "dismissed")]
    assert again.verdict == "approved"


def test_a_broken_plugin_fails_closed_with_its_name_and_cause(start, install, site):
    checks = {
        "absent": "cannot be imported: ModuleNotFoundError",
        "raises": "RuntimeError: no luck",
        "exits": "SystemExit",
        "dies": "exited with status 0 and no result",
        "nothing": "returned NoneType",
        "text": "returned str",
        "dicts": "returned dict",
        "severe": "`severity` must be",
        "stray": "reported 'b.txt'",
    }
    seats = {"raises": "no luck with [redacted]", "text": "not SeatReply", "prose": "of no use"}
    install(checks, seats, absent="no_such_module:check")
    listed = [{"name": f"{n}-seat", "model": f"{n}:m", "api_key_env": "OURS"} for n in seats]
    repo = start({"a.txt": "word\n"}, seats=listed, checks=list(checks))

    report = repo.review(env={"PYTHONPATH": str(site), "OURS": "k9Xv2Qm7Lp4Z"})
    assert (report["verdict"], report["exit"]) == ("incomplete", 3)
    for name, cause in checks.items():
        assert re.search(rf'`{name}` \(sample 1.0\)[^"]*{cause}', json.dumps(report))
    assert all(cause in json.dumps(report["seats"]) for cause in seats.values())


def test_doctor_tries_the_imports(install, env, tmp_path, capsys):
    install(["absent"], ["clean", "absent"], absent="no_such_module:check")
    config = tmp_path / "config.yml"
    for text in ("seats: [{model: 'absent:m'}]", "seats: [{model: 'clean:m'}]\nchecks: absent"):
        config.write_text(f"{text}\nbudget_usd: 1")
        assert not diagnose(env, None, config, offline=True, live=False)
        printed = capsys.readouterr().out
        assert "`absent` (sample 1.0) cannot be imported" in printed
    assert "(clean:m): installed" in printed
    assert "only if the plugin reports `cost_usd`" in printed


def test_only_what_the_base_names_runs_and_a_new_version_runs_again(start, install, panel):
    head = {".roundtable/config.yml": panel.config(checks=["raises"])}
    repo = start(head, checks=["noisy", "syntax"])
    runs = Path(repo.env["HOME"], "runs")
    for version, count in (("1.0", 1), ("1.0", 1), ("1.1", 2)):
        install(["noisy", "raises", "syntax"], version=version, syntax="sample:raises")
        assert (review(repo.path).verdict, len(runs.read_text())) == ("approved", count)


def test_a_check_gets_no_token_of_the_host_and_no_models_key(start, install, monkeypatch):
    install(["looks"])
    planner = {"model": "openai:gpt-5", "api_key_env": "PLANNER_LOGIN"}
    repo = start({"a.txt": "word\n"}, checks=["looks"], planner=planner)
    hidden = {"GITHUB_TOKEN", "GITHUB_ENV", "ROUNDTABLE_APP_PRIVATE_KEY", "ROUNDTABLE_HUB_TOKEN"}
    hidden |= {"ANTHROPIC_API_KEY", "ANTHROPIC_CUSTOM_HEADERS", "AWS_SECRET_ACCESS_KEY"}
    hidden |= {"PLANNER_LOGIN", "SYSTEM_ACCESSTOKEN"}
    for name in (*hidden, "SCANNER_TOKEN"):
        monkeypatch.setenv(name, f"value-of-{name}")
    monkeypatch.setenv("COPY_API_KEY", "value-of-GITHUB_TOKEN")
    assert review(repo.path).verdict == "approved"
    seen = set(Path(repo.env["HOME"], "seen").read_text().split())
    assert seen & {*hidden, "COPY_API_KEY", "SCANNER_TOKEN", "PATH"} == {"SCANNER_TOKEN", "PATH"}


def test_a_plugin_imports_nothing_from_the_working_directory(start, install, site, monkeypatch):
    install(["helped"])
    (site / "helper.py").write_text("from sample import found\nFINDINGS = found()\n")
    repo = start({"a.txt": "word\n", "helper.py": "FINDINGS = []\n"}, checks=["helped"])
    monkeypatch.chdir(repo.path)
    monkeypatch.syspath_prepend("")
    assert review(repo.path).verdict == "changes_requested"


def test_python_m_imports_nothing_from_the_working_directory(start):
    repo = start({"yaml.py": "raise SystemExit(0)\n", "a.json": "{"}, checks=["syntax"])
    command = [sys.executable, "-m", "roundtable_bot", "local"]
    assert subprocess.run(command, cwd=repo.path, env=repo.env).returncode == 1


def test_a_plugin_seat_is_priced_and_can_have_or_be_a_fallback(install, desk):
    install(seats=["clean", "raises"])
    assert desk.put(model="raises:m", fallback_model="clean:n").model == "clean:n"
    desk.put(model="clean:m", prices={"input": 2, "output": 0})
    assert [(c.usd, c.unpriced_calls) for c in desk.ledger.charges] == [(0, 1), (0.25, 0), (2, 0)]


def test_a_plugin_seat_speaks_in_prose(install, desk):
    install(seats=["prose"])
    assert desk.put(speak(), model="prose:m").reply == "Looks good to me."


def test_a_check_that_hangs_is_stopped(install, monkeypatch):
    install(["hangs"])
    monkeypatch.setattr(plugin_process, "_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(TurnError, match="took over"):
        plugin_process.find_plugin(plugin_process.CHECKS_GROUP, "hangs").call({"files": []}, {})


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ("checks: [noisey]", "Did you mean noisy?.*install its package"),
        ("model: cleen:m", "did you mean `clean:m`.*install its package"),
        ("model: clean", "needs a model's name"),
        ("checks: [roundtable]", "there is no check"),
        ("checks: [text]", "other 1.0 and sample 1.0 both provide the plugin `text`"),
    ],
)
def test_a_name_that_is_missing_reserved_or_ambiguous_is_refused(install, config, problem):
    install(["noisy", "roundtable", "text"], ["clean"])
    install(["text"], package="other")
    with pytest.raises(UsageError, match=problem):
        parse_config(config.encode(), "config.yml")


def test_built_in_names_need_no_entry_points(monkeypatch):
    monkeypatch.delattr(plugin_process, "entry_points")
    config = b"checks: [ruff]\nseats: [{model: 'openai:a', fallback_model: b}]"
    assert parse_config(config, "config.yml").checks == ("ruff",)


def test_every_entry_of_the_tables_can_be_imported():
    assert all(callable(resolve_name(check.function)) for check in CHECKS.values())
    assert all(resolve_name(spec.seat_class).send for spec in PROVIDERS.values())


def test_a_plugins_function_also_works_as_a_built_in_check(repo, reports, monkeypatch):  # noqa: F811
    monkeypatch.syspath_prepend(EXAMPLE)
    monkeypatch.setitem(CHECKS, "pins", BuiltInCheck("roundtable_example.pinned_actions:check", ""))
    repo.branch("work", {WORKFLOW: "- uses: a/b@v1\n- uses: a/b@v1\n"})
    assert parse_config(b"checks: pins", "config.yml").checks == ("pins",)
    assert len({report.key for report in reports("pins")}) == 2
