"""Real analysers and Git LFS through the installed command, with no network."""

import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.namespace import isolated

pytestmark = pytest.mark.conformance
TOOLS = Path(__file__).parents[2] / ".tools/scanners"
FOLDERS = ("conda/bin", "python/bin", "node/node_modules/.bin")
GO = {"CGO_ENABLED": "0", "GOPROXY": "off", "GOTOOLCHAIN": "local"}


@pytest.fixture
def start(start, repo, panel):
    """Commit `before` on main and `after` on a branch, for one seat that finds nothing."""
    assert (TOOLS / "node/.versions").exists(), "The analysers are missing: run `make conformance`."
    repo.env["PATH"] = ":".join([repo.env["PATH"], *(str(TOOLS / each) for each in FOLDERS)])
    panel.names = ["r1"]

    def commit_both(before, after, checks=()):
        base = {".gitignore": "*.sarif\n", **before}
        start(after, base, checks=[*checks, {"sarif": "out.sarif"}])

    return commit_both


def scanned(repo, command, folder="."):
    """The verdict, reasons and standing findings after an analyser has run."""
    output = repo.path / "out.sarif"
    output.unlink(missing_ok=True)
    done = subprocess.run(
        [word.replace("OUT", str(output)) for word in shlex.split(command)],
        cwd=repo.path / folder,
        # semgrep calls `uname`.
        env={**repo.env, **GO, "PATH": f"{repo.env['PATH']}:/usr/bin:/bin"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert output.exists(), done.stderr
    report = repo.review()
    standing = [each for each in report["findings"] if each["status"] != "fixed"]
    found = [(each["path"], each["line"], each["severity"]) for each in standing]
    return report["verdict"], " ".join(report["reasons"]), sorted(found)


@isolated
def test_semgrep(start, repo, env):
    rule = "rules:\n- {id: no-eval, languages: [python], severity: ERROR, message: No eval, %s}\n"
    old = "eval(a)\nb = 1\nc = 2\n"
    start({"rules.yml": rule % "pattern: eval(...)", "a.py": old}, {"a.py": old + "eval(b)\n"})
    semgrep = "semgrep scan --config rules.yml --metrics off --disable-version-check --sarif -o OUT"
    verdict, _, found = scanned(repo, semgrep)
    assert (verdict, found) == ("changes_requested", [("a.py", 1, "low"), ("a.py", 4, "high")])

    repo.commit({"a.py": old + "d = 3\n"})
    assert scanned(repo, semgrep)[0] == "approved"

    repo.commit({"rules.yml": rule % "pattern: 'eval((('", "a.py": old + "eval(c)\n"})
    verdict, reasons, _ = scanned(repo, semgrep)
    assert verdict == "incomplete"
    assert "Semgrep OSS failed" in reasons


@isolated
def test_eslint(start, repo, env):
    config = '{"root": true, "rules": {"no-undef": "error"}}'
    use = "var a = 1;\nvar b = 2;\nhelper(a, b);\n"
    before = {".eslintrc.json": config, "web app/a.js": "function helper() {}\n" + use}
    start(before, {"web app/a.js": use})
    formatter = TOOLS / "node/node_modules/@microsoft/eslint-formatter-sarif/sarif.js"
    eslint = f"eslint --format {shlex.quote(str(formatter))} --output-file OUT ."
    verdict, _, found = scanned(repo, eslint)
    assert (verdict, found) == ("changes_requested", [("web app/a.js", 3, "high")])

    repo.commit({"web app/a.js": "function (\n"})
    verdict, reasons, _ = scanned(repo, eslint)
    assert verdict == "changes_requested", "A failed scan closes no finding."
    assert "failed (Parsing error" in reasons


@isolated
def test_trivy(start, repo, env):
    volume = 'resource "aws_ebs_volume" "data" {\n  size = 8\n%s  availability_zone = "a"\n}\n'
    image = "FROM alpine:3.20\nWORKDIR /app\nCOPY . .\n"
    before = {"infra/main.tf": volume % "  encrypted = true\n", "Dockerfile": image + "USER app\n"}
    start(before, {"infra/main.tf": volume % "", "Dockerfile": image})
    trivy = "trivy config --skip-check-update --skip-version-check --disable-telemetry"
    verdict, _, found = scanned(repo, f"{trivy} --severity HIGH --format sarif --output OUT .")
    assert verdict == "changes_requested"
    assert found == [("Dockerfile", 1, "high"), ("infra/main.tf", 1, "high")]


@isolated
def test_golangci_lint_in_a_subfolder(start, repo, env):
    main = "package main\n\nfunc main() {\n%s}\n\nfunc save() error { return nil }\n"
    before = {
        "main.go": main % "\t_ = save()\n",
        "worker/go.mod": "module worker\n\ngo 1.22\n",
        "worker/main.go": main % "",
    }
    start(before, {"worker/main.go": main % "\tsave()\n"})
    lint = "golangci-lint run --enable-only errcheck --output.sarif.path OUT"
    verdict, _, found = scanned(repo, lint, "worker")
    assert (verdict, found) == ("changes_requested", [("worker/main.go", 4, "high")])

    # Code that does not compile keeps every linter from running, even in an untouched file.
    repo.git("checkout", "main")
    repo.commit({"worker/b.go": "package main\n\nvar a = b\n"})
    repo.git("rebase", "main", "work")
    verdict, reasons, _ = scanned(repo, lint, "worker")
    assert verdict == "changes_requested", "A failed scan closes no finding."
    assert "golangci-lint failed" in reasons
    assert "undefined: b" in reasons


@isolated
def test_ruff(start, repo, env):
    old = "import os\n\n\ndef f():\n    a = 1\n    return a\n"
    start({"año.py": old + "\n\nprint(os.sep)\n"}, {"año.py": old})
    ruff = "ruff check --isolated --no-cache --select F --output-format sarif --output-file OUT"
    verdict, _, found = scanned(repo, ruff)
    assert (verdict, found) == ("changes_requested", [("año.py", 1, "high")])

    repo.commit({"año.py": old.removeprefix("import os\n")})
    assert "is older than año.py" in " ".join(repo.review()["reasons"])
    assert scanned(repo, ruff)[0] == "approved"


@isolated
def test_git_lfs(start, repo, env):
    start({}, {}, ["syntax"])
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.json")
    repo.commit({"a.json": '{"a": 1}\n'})
    assert repo.git("show", "HEAD:a.json").startswith("version ")
    # git must read a file again whose time has changed, and cannot without the filter.
    (repo.path / "a.json").touch()
    verdict, reasons, found = scanned(repo, "ruff check --no-cache --output-format sarif -o OUT")
    assert (verdict, found) == ("approved", []), reasons

    repo.write({"b.json": '{"b": 2}\n'})
    report = repo.review("--uncommitted")
    [file] = report["files"]
    assert (file["path"], file["status"], report["findings"]) == ("b.json", "binary", [])
    assert "LFS" in file["note"]
