"""Runs the shell blocks of a page in order, as a reader would type them."""

import re
import shutil
import subprocess
from pathlib import Path

from markdown_it import MarkdownIt

TOP = Path(__file__).parents[2]
PAGES = {page.name: page for page in [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]}
SHELLS = ("sh", "bash", "shell", "console")
# Each command has a shell of its own, which passes on its folder and variables.
_WRAPPER = """set -a; trap 'code=$?; pwd >"$0"; env -0 >>"$0"; exit $code' EXIT\n"""


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text())
    return [token.content for token in tokens if token.info in SHELLS]


def commands(page):
    """A command goes on, as over an `if` or a here-document, until the shell finds it whole."""
    for block in blocks(page):
        command = ""
        for line in block.splitlines(keepends=True):
            command += line
            check = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
            if not check.stderr:
                if not re.fullmatch(r"\s*(#.*)?\n", command):
                    yield command
                command = ""
        assert not command, f"{page.name} has an unfinished command: {command}"


class Reader:
    """A command must exit with 0, unless its comment says `exits N`."""

    def __init__(self, page, folder, env):
        self.waiting, self.folder, self.env = list(commands(page)), folder, dict(env)
        # What a reader would put in place of the page's examples, such as `pr-7`.
        self.replace = {}
        self._state = Path(env["HOME"]).with_name("shell-state")
        self.tools = Path(env["PATH"].split(":")[0])
        for name in ("make", "rm", "sed", "true"):
            (self.tools / name).symlink_to(shutil.which(name, path="/usr/bin:/bin"))
        author = {"NAME": "Reader", "EMAIL": "reader@example.test"}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_{key}": value for key, value in author.items()}

    def run(self, through=None, stdin="", exits=None):
        """Run up to the next command that holds `through`, or to the end. Returns its output."""
        while True:
            command = self.waiting.pop(0)
            if (through in command) if through else not self.waiting:
                return self._run(command, stdin, exits)
            self._run(command, "", None)

    def start(self):
        """Start the next command, which goes on until it is stopped."""
        return subprocess.Popen(
            ["bash", "-c", f"exec {self.waiting.pop(0)}"],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _run(self, command, stdin, exits):
        for example, value in self.replace.items():
            command = command.replace(example, value)
        done = subprocess.run(
            ["bash", "-c", _WRAPPER + command, self._state],
            cwd=self.folder,
            env=self.env,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        stated = re.search(r"# exits (\d)", command)
        expected = exits or (int(stated[1]) if stated else 0)
        assert done.returncode == expected, f"{command}{done.stdout}"
        assert not re.search("(?m)^Traceback", done.stdout), done.stdout
        folder, _, variables = self._state.read_text().partition("\n")
        self.folder = Path(folder)
        self.env = dict(each.split("=", 1) for each in variables.split("\0") if each)
        return done.stdout
