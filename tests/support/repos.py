"""Real git repositories and a scrubbed environment to run the product in."""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

BIN = Path(sys.executable).parent
SYSTEM_TOOLS = ("git", "sh", "bash", "env", "cat", "sleep")

_which = cache(shutil.which)


def scrubbed_environment(root):
    """No keys, no coding CLIs and no git settings of the machine that runs the tests."""
    home, tools = root / "home", root / "bin"
    home.mkdir(exist_ok=True)
    if not tools.exists():
        tools.mkdir()
        for name in SYSTEM_TOOLS:
            (tools / name).symlink_to(_which(name))
    return {
        "HOME": str(home),
        "PATH": f"{tools}:{BIN}",
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
    }


class Repo:
    shortcut = None  # `in_process.run`, in the tests that may take it.

    def __init__(self, path, env):
        self.path, self.env = Path(path), dict(env)

    @classmethod
    def create(cls, path, env, files=None):
        repo = cls(path, env)
        repo.path.mkdir(parents=True)
        if files:
            repo._init(files)
        else:
            folders, contents = _first_commit()
            for folder in folders:
                (repo.path / folder).mkdir()
            for name, content in contents.items():
                (repo.path / name).write_bytes(content)
        return repo

    def _init(self, files):
        self.git("init", "-q", "-b", "main")
        self.commit({"README.md": "A sample project.\n", **files}, "Start")

    def git(self, *args, stdin=None):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
        done = subprocess.run(
            ["git", "-c", "maintenance.auto=false", *identity, *args],
            cwd=self.path,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Text or bytes by path; None deletes."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.head()

    def head(self):
        """The id of HEAD. It is read from the branch's file, if there is one, to save a process."""
        with suppress(OSError):
            branch = (self.path / ".git/HEAD").read_text().removeprefix("ref: ").strip()
            return (self.path / ".git" / branch).read_text().strip()
        return self.git("rev-parse", "HEAD")

    def branch(self, name, files=None):
        self.git("checkout", "-q", "-b", name)
        return self.commit(files) if files else None

    def run(self, *args, env=None, program="roundtable-bot", stdin=""):
        """Run the installed command. No run may end in a traceback."""
        command = [BIN / program, *map(str, args)]
        how = {"cwd": self.path, "env": {**self.env, **(env or {})}, "input": stdin, "timeout": 180}
        done = Repo.shortcut and Repo.shortcut(command, **how)
        done = done or subprocess.run(command, capture_output=True, text=True, **how)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def review(self, *args, env=None):
        """The JSON report of `local`, with the exit code under `exit`."""
        done = self.run("local", "--format", "json", *args, env=env)
        assert done.stdout, done.stderr
        return {**json.loads(done.stdout), "exit": done.returncode}


@cache
def _first_commit():
    """The folders and files of a new repository. Git makes it once, and `Repo.create` copies it."""
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch, "repo")
        top.mkdir()
        Repo(top, scrubbed_environment(Path(scratch)))._init({})
        paths = sorted(path for path in top.rglob("*") if path.suffix != ".sample")
        return (
            [path.relative_to(top) for path in paths if path.is_dir()],
            {path.relative_to(top): path.read_bytes() for path in paths if path.is_file()},
        )
