"""The bare repository behind the fake, and what people do to it."""

import subprocess
import tempfile
from time import time

from tests.support.repos import Repo

ZERO = "0" * 40
SETTINGS = """\
[core]
bare = true
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
[gc]
packRefs = false
[http]
receivepack = true
[receive]
autogc = false
[fastimport]
unpackLimit = 0
[transfer]
hideRefs = refs/forks
"""


class Remote(Repo):
    def __init__(self, path, env):
        super().__init__(path, env)
        self._commits_made = set()  # Git need not be asked whether these exist.

    @classmethod
    def bare(cls, path, env, default_branch, objects_of=None):
        """As `git init --bare` makes it. It may share the objects of another repository."""
        remote = cls(path, env)
        (remote.path / "refs/heads").mkdir(parents=True)
        if objects_of:
            (remote.path / "objects").symlink_to(objects_of.path / "objects")
        else:
            (remote.path / "objects/pack").mkdir(parents=True)
        (remote.path / "HEAD").write_text(f"ref: refs/heads/{default_branch}\n")
        (remote.path / "config").write_text(SETTINGS)
        return remote

    def attempt(self, *args, stdin=None):
        """The exact output, or None if git refuses."""
        done = subprocess.run(
            ["git", *args], cwd=self.path, env=self.env, input=stdin, capture_output=True
        )
        return done.stdout if done.returncode == 0 else None

    def sha(self, revision):
        if revision.startswith("refs/"):
            return self.ref(revision)
        if revision in self._commits_made:
            return revision
        found = self.attempt("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return found and found.decode().strip()

    def ref(self, name):
        """Refs are never packed here, and a file is far quicker to read than git is to start."""
        path = self.path / name
        return path.read_text().strip() if path.is_file() else None

    def set_ref(self, ref, sha):
        """As `git update-ref` does it, without the process."""
        path = self.path / ref
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.with_name(f"{path.name}.lock")
        with lock.open("x") as file:
            file.write(f"{sha}\n")
        lock.replace(path)

    def read(self, revision, path):
        content = self.attempt("cat-file", "blob", f"{revision}:{path}")
        return None if content is None else content.decode()

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()

    def commits(self, base, head):
        return self.git("rev-list", "--reverse", f"{base}..{head}").split()

    def changed_paths(self, before, after):
        names = self.git("diff", "--name-only", "--no-renames", "-z", before, after)
        return names.split("\0")[:-1]

    def add_commit(self, ref, parent, files, message, by):
        """Point `ref` at a new child of `parent`. Files are text or bytes by path; None deletes."""
        who = f"{by} <{by}@example.test> {int(time())} +0000"
        script = [f"commit {ref}\nmark :1\ncommitter {who}\n".encode(), _data(message)]
        if parent:
            script.append(f"from {parent}\n".encode())
        for path, content in files.items():
            quoted = "".join(f"\\{byte:03o}" for byte in path.encode())
            if content is None:
                script.append(f'D "{quoted}"\n'.encode())
            else:
                script += [f'M 100644 inline "{quoted}"\n'.encode(), _data(content)]
        script.append(b"\nget-mark :1\n")
        made = self.attempt("fast-import", "--quiet", "--force", stdin=b"".join(script))
        assert made, f"git could not commit to {ref}"
        self._commits_made.add(commit := made.decode().strip())
        return commit

    def merge_commit(self, base, head, message, *, squash=False):
        """A commit that no ref points to yet, or None if the two conflict."""
        tree = self.attempt("merge-tree", "--write-tree", base, head)
        parents = ["-p", base] if squash else ["-p", base, "-p", head]
        return tree and self.git("commit-tree", tree.decode().strip(), *parents, "-m", message)

    def rebased(self, base, head):
        with tempfile.TemporaryDirectory() as folder:
            self.git("worktree", "add", "-q", "--detach", folder, head)
            self.git("-C", folder, "rebase", "-q", "--force-rebase", base)
            tip = self.git("-C", folder, "rev-parse", "HEAD")
        self.git("worktree", "prune")
        return tip

    def forget_unreachable(self):
        self._commits_made.clear()
        self.git("gc", "-q", "--prune=now")


def _data(content):
    content = content if isinstance(content, bytes) else content.encode()
    return b"data %d\n%s\n" % (len(content), content)
