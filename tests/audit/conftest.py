import shutil
from dataclasses import dataclass

import pytest

from roundtable_bot.cli.app import app, run_app
from tests.audit.logs import Log
from tests.support.panel import Panel
from tests.support.repos import Repo, scrubbed_environment


@pytest.fixture(scope="session")
def _reviewed_once(tmp_path_factory):
    """Two runs on the branch `work`, which end in approval.

    F1 is raised by all and dismissed. F2 is r1's alone: upheld while r3 fails, then fixed.
    F3 is r2's alone, and cleared. F4 is r3's advice. F5 is a check's, and fixed.
    """
    root = tmp_path_factory.mktemp("reviewed")
    repo, panel = Repo.create(root / "repo", scrubbed_environment(root)), Panel(root / "panel")
    repo.git("config", "user.name", "Maintainer")
    repo.commit({".roundtable/config.yml": panel.config(checks=["syntax"], ignore=["*.lock"])})
    panel.set(adds={"cost_usd": 0.25})
    hostile = "<script>alert(1)</script> \x1b[2J\n::error::Größe"
    panel.flags("TTL = 0", title="Session token never expires", body=hostile)
    panel.flags("execute(", by=["r1"], title="SQL injection in search")
    panel.flags("retry(", by=["r2"], title="Endless loop")
    panel.flags("tmp", by=["r3"], title="Vague name", severity="low")
    panel.set(evidence={"SQL injection in search": "execute(", "Endless loop": "while True"})
    panel.set("r3", fails="vote")
    files = {"auth.py": "TTL = 0\n", "db.py": "execute(q)\n", "net.py": "retry(3)\n"}
    repo.branch("work", {**files, "a.lock": "1\n", "util.py": "tmp = 1\n", "bad.py": "def (\n"})
    assert repo.review()["exit"] == 1
    repo.run("dismiss", "F1", "--reason", "The gateway expires tokens.")
    panel.set("r3", fails=False)
    repo.commit({"db.py": "run(q)\n", "bad.py": None, "good.py": "x = 1\n"})
    panel.set("r2", flags=[])
    assert repo.review()["exit"] == 0
    return repo.path


@pytest.fixture
def reviewed(_reviewed_once, tmp_path, env):
    return Repo(shutil.copytree(_reviewed_once, tmp_path / "reviewed"), env)


@pytest.fixture
def log(reviewed):
    return Log(reviewed, "branch-work")


@dataclass
class Done:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process, which is many times quicker than starting one."""

    def cli(repo, *args):
        monkeypatch.chdir(repo.path)
        with pytest.raises(SystemExit) as stopped:
            run_app(app, "roundtable-bot", args)
        return Done(stopped.value.code, *capsys.readouterr())

    return cli
