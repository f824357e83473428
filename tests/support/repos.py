"""Real git repositories and a scrubbed environment to run the product in."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent
SYSTEM_TOOLS = ("git", "sh", "bash", "env", "cat", "sleep")


def scrubbed_environment(root):
    """No keys, no coding CLIs and no git settings of the machine that runs the tests."""
    home, tools = root / "home", root / "bin"
    home.mkdir(exist_ok=True)
    if not tools.exists():
        tools.mkdir()
        for name in SYSTEM_TOOLS:
            (tools / name).symlink_to(shutil.which(name))
    return {
        "HOME": str(home),
        "PATH": f"{tools}:{BIN}",
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
    }


class Repo:
    def __init__(self, path, env):
        self.path, self.env = Path(path), dict(env)

    @classmethod
    def create(cls, path, env, files=None):
        repo = cls(path, env)
        repo.path.mkdir(parents=True)
        repo.git("init", "-q", "-b", "main")
        repo.commit({"README.md": "A sample project.\n", **(files or {})}, "Start")
        return repo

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
        return self.git("rev-parse", "HEAD")

    def branch(self, name, files=None):
        self.git("checkout", "-q", "-b", name)
        return self.commit(files) if files else None

    def run(self, *args, env=None, program="roundtable-bot", stdin=""):
        """Run the installed command. No run may end in a traceback."""
        done = subprocess.run(
            [BIN / program, *map(str, args)],
            cwd=self.path,
            env={**self.env, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def review(self, *args, env=None):
        """The JSON report of `local`, with the exit code under `exit`."""
        done = self.run("local", "--format", "json", *args, env=env)
        assert done.stdout, done.stderr
        return {**json.loads(done.stdout), "exit": done.returncode}
