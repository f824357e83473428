"""Histories through the command, on a real git repository."""

import json
import subprocess
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.differential.project import SCAN_FILE
from tests.differential.scanner import scan
from tests.differential.seat import FAULTS, SEATS
from tests.differential.steps import Dismiss
from tests.support.repos import Repo, scrubbed_environment

SEAT = Path(__file__).with_name("seat.py")
# A bug of other work, which all seats notice.
ASIDE = f'risky("d999", "{next(iter(FAULTS))} high/high/high {" ".join(SEATS)}")'
EXIT_CODES = {"approved": 0, "changes_requested": 1, "waiting": 1, "incomplete": 3}


class CommandDriver:
    def __init__(self, program=None):
        self.program, self.ids = program, {}
        self.branch, self.former, self.numbers = "work", None, count(1)

    def __enter__(self):
        self.scratch = TemporaryDirectory(prefix="differential-")
        self.folder = Path(self.scratch.name)
        self.repo = Repo(self.folder / "repo", scrubbed_environment(self.folder))
        self.repo.path.mkdir()
        self.repo.git("init", "-q", "-b", "work")
        (self.repo.path / ".git/info").mkdir(exist_ok=True)
        (self.repo.path / ".git/info/exclude").write_text(f"/{SCAN_FILE}\n")
        self.has_remote = False
        return self

    def __exit__(self, *_):
        self.scratch.cleanup()

    def review(self, project, change, step):
        self._check_out(project)
        flags = [*(["--full"] if step.full else []), *(["--plan", step.plan] if step.plan else [])]
        # A staged commit has no id for a scan to name, and no message.
        staged = step.staged and change.head.message == "Work" and step.scan != "stamped"
        if staged or change.base is not project.main:
            flags += ["--base", self._id(change.base)]
        if staged:
            self.repo.git("reset", "-q", "--soft", "HEAD^")
            flags.append("--staged")
        (self.repo.path / SCAN_FILE).unlink(missing_ok=True)
        if sarif := scan(change, step.scan, self._id):
            self.repo.write({SCAN_FILE: sarif})
        (self.folder / "troubles.json").write_text(json.dumps(dict(step.troubles)))

        done = self._run("local", "--format", "json", *flags)
        report = json.loads(done.stdout or "{}")
        if done.returncode != EXIT_CODES.get(report.get("verdict")):
            report = {"verdict": f"exit {done.returncode}", "reasons": [done.stderr[-1000:]]}
        self.topic = report.get("topic")
        readings = []
        for file in self.folder.glob("*.reading"):
            readings.append(json.loads(file.read_text()))
            file.unlink()
        return {"findings": [], **report}, readings

    def dismiss(self, finding):
        """Returns why it was refused, if it was."""
        done = self._run("dismiss", finding, "--reason", "It is meant.", "--topic", self.topic)
        return done.stderr[-1000:] if done.returncode else None

    def detour(self, project, kind):
        """Returns the findings that it dismissed, and its errors. Its readings do not count."""
        self._check_out(project)
        (self.repo.path / SCAN_FILE).unlink(missing_ok=True)
        (self.folder / "troubles.json").write_text("{}")
        git, old, new = self.repo.git, self.branch, f"name-{next(self.numbers)}"
        self.errors, dismissed = [], []
        if kind == "detach":
            git("checkout", "-q", "--detach")
            self._aside()
        elif kind == "topic":
            self._aside("--topic", "another")
        elif kind == "hook" and project.commits and len(project.head.parents) == 1:
            git("reset", "-q", "--soft", "HEAD^")
            dismissed = Dismiss(None).choose(self._aside("--staged"))
            self.errors += filter(None, [self.dismiss(found["id"]) for found in dismissed])
        elif kind == "swap":
            self._review_other_work(project, new)
            for names in ((old, "spare"), (new, old), ("spare", new)):
                git("branch", "-m", *names)
            self._aside()
            self.branch, self.former = new, old
        elif kind != "hook":
            self.branch, self.former = (kind == "back" and self.former) or new, old
            git("branch", "-C" if kind == "copy" else "-M", old, self.branch)
            if kind == "reuse":
                self._review_other_work(project, old)
        git("checkout", "-q", self.branch)
        return dismissed, self.errors

    def _review_other_work(self, project, branch):
        self.repo.git("checkout", "-q", "-b", branch, self._id(project.main))
        self.repo.commit({"aside.py": f"{ASIDE}\n# {branch}\n"})
        self._aside()

    def _aside(self, *flags):
        done = self._run("local", "--format", "json", *flags)
        for file in self.folder.glob("*.reading"):
            file.unlink()
        if not done.stdout:
            self.errors.append(done.stderr[-1000:])
            return []
        report = json.loads(done.stdout)
        self.topic = report["topic"]
        return report["findings"]

    def _run(self, *args):
        if not self.program:
            return self.repo.run(*args)
        options = {"cwd": self.repo.path, "env": self.repo.env, "timeout": 180}
        return subprocess.run([self.program, *args], capture_output=True, text=True, **options)

    def _check_out(self, project):
        refs = {
            f"heads/{self.branch}": project.head,
            "heads/main": project.local_main or project.main,
        }
        if project.local_main:
            refs["remotes/origin/main"] = project.main
        self._store(refs)
        if project.local_main and not self.has_remote:
            self.repo.git("remote", "add", "origin", str(self.folder / "origin"))
            self.repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
            self.repo.git("branch", "--set-upstream-to", "origin/main", "main")
            self.has_remote = True
        self.repo.git("reset", "-q", "--hard")

    def _id(self, commit):
        return self.ids[commit]

    def _store(self, refs):
        """Write the commits that are new, and move the refs, with one git process."""
        marks, script = {}, []

        def name(commit):
            if commit not in self.ids and commit not in marks:
                parents = [name(parent) for parent in commit.parents]
                marks[commit] = f":{len(marks) + 1}"
                script.append(
                    self._commit(commit, marks[commit], parents, len(self.ids) + len(marks))
                )
            return self.ids.get(commit) or marks[commit]

        resets = [f"reset refs/{ref}\nfrom {name(commit)}\n\n" for ref, commit in refs.items()]
        stream = "".join([*script, *resets])
        printed = self.repo.git("fast-import", "--quiet", "--force", stdin=stream)
        self.ids.update(zip(marks, printed.split(), strict=True))

    def _commit(self, commit, mark, parents, number):
        files = commit.files([sys.executable, "-IS", str(SEAT), str(self.folder)])
        return "".join(
            [
                f"commit refs/heads/{self.branch}\nmark {mark}\n",
                f"committer Test <test@example.test> {1_700_000_000 + number} +0000\n",
                _data(commit.message),
                *(f"{word} {id}\n" for word, id in zip(("from", "merge"), parents, strict=False)),
                "deleteall\n",
                *(f"M 100644 inline {path}\n{_data(text)}" for path, text in files.items()),
                f"\nget-mark {mark}\n",
            ]
        )


def _data(text):
    return f"data {len(text.encode())}\n{text}\n"
