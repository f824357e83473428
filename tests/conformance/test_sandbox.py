"""The real bubblewrap. Each wall is tried on files and listeners that the test makes itself.

Every probe runs twice: it must be stopped as the product runs it, and get through once a wrapper
around `bwrap` has taken that one wall away. So no probe can pass because it is broken.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.prove import ProveConfig
from roundtable_bot.core.review.proofs import ProofFile
from roundtable_bot.log.store import Store
from roundtable_bot.sandbox.bubblewrap import NoSandbox, Sandbox
from roundtable_bot.sandbox.limits import Limits
from roundtable_bot.sandbox.runner import ProofRunner, SetupFailed
from tests.support.namespace import isolated
from tests.support.proofs import put_bwrap

pytestmark = pytest.mark.conformance

PYTHON = os.path.realpath(sys.executable)
WRAPPER = """#!{python}
import os, sys
end = sys.argv.index("--remount-ro")
options = [{replace}.get(word, word) for word in sys.argv[1:end]]
arguments = [*filter(None, options), *{add}, *sys.argv[end:]]
os.execve("{bwrap}", ["bwrap", *arguments], {{**os.environ, **{variables}}})
"""


class Box:
    def __init__(self, repo, env):
        self.repo, self.env = repo, {**env, "SERVICE_TOKEN": "the-token"}
        self.home = Path(env["HOME"])
        self.weaken()

    def weaken(self, replace=None, add=(), variables=None):
        bwrap = shutil.which("bwrap")
        assert bwrap, "bwrap is missing: run `make conformance`."
        changes = {"replace": replace or {}, "add": [*map(str, add)], "variables": variables or {}}
        put_bwrap(self.env, WRAPPER.format(python=PYTHON, bwrap=bwrap, **changes))

    def run(self, code, topic="topic", mounts=(), run=f"{PYTHON} {{test}}", **settings):
        # With a wall gone, the machine's own disk and processes would count towards the caps.
        settings = {"processes": 100_000, "memory_mb": 1_000_000, **settings}
        config = ProveConfig(run=run, mounts=[sys.base_prefix, *mounts], **settings)
        with (
            closing(Repository.discover(self.repo.path)) as repository,
            closing(ProofRunner(config, self.env, Store(repository), topic)) as runner,
        ):
            return runner.run(Tree(repository, self.repo.head()), ProofFile("probe.py", code))

    def gets_through(self, code, where, **settings):
        """Whether the code succeeds, as a test or as the set-up."""
        if where == "test":
            return self.run(code, **settings).outcome == "passed"
        self.repo.commit({"install.py": code})
        try:
            return bool(self.run("", setup=f"{PYTHON} install.py", **settings))
        except SetupFailed:
            return False


@pytest.fixture
def box(repo, env):
    return Box(repo, env)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"import socket; socket.create_connection({server.getsockname()}, 5)"


both = pytest.mark.parametrize("where", ["test", "setup"])


@both
@pytest.mark.parametrize("place", ["home", "git", "working tree", "elsewhere"])
def test_files_outside_the_copy_cannot_be_read(box, tmp_path, where, place):
    folders = {"home": box.home, "git": box.repo.path / ".git", "working tree": box.repo.path}
    secret = folders.get(place, tmp_path) / "private.txt"
    secret.write_text("private")
    (box.repo.path / ".git/info").mkdir(exist_ok=True)
    (box.repo.path / ".git/info/exclude").write_text("private.txt\n")
    probe = f"assert open({str(secret)!r}).read() == 'private'"
    assert not box.gets_through(probe, where)
    box.weaken(add=["--ro-bind", secret.parent, secret.parent])
    assert box.gets_through(probe, where)


@both
def test_the_copy_has_no_git_folder(box, where):
    probe = "open('.git/HEAD')"
    assert not box.gets_through(probe, where)
    box.weaken(add=["--ro-bind", box.repo.path / ".git", "/sandbox/tree/.git"])
    assert box.gets_through(probe, "test")


@both
def test_no_variable_of_ours_is_seen_even_in_the_first_process(box, where):
    probe = (
        "import glob, os\n"
        "files = [name for name in glob.glob('/proc/[0-9]*/environ') if os.access(name, os.R_OK)]\n"
        "assert any(b'the-token' in open(name, 'rb').read() for name in files)"
    )
    assert not box.gets_through(probe, where)
    box.weaken(variables={"SERVICE_TOKEN": "the-token"})
    assert box.gets_through(probe, where)


@both
def test_another_process_cannot_be_signalled(box, where):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        probe = f"import os; os.kill({other.pid}, 0)"
        assert not box.gets_through(probe, where)
        box.weaken(replace={"--unshare-pid": ""})
        assert box.gets_through(probe, where)


def test_a_test_has_only_its_own_loopback_and_setup_has_the_network(box, listener):
    own = "import socket; s = socket.create_server(('127.0.0.1', 0))\n"
    assert box.gets_through(own + "socket.create_connection(s.getsockname())", "test")
    assert not box.gets_through(listener, "test")
    assert not box.gets_through(listener, "test", setup="true")
    assert box.gets_through(listener, "setup")
    box.weaken(replace={"--unshare-net": ""})
    assert box.gets_through(listener, "test")


def test_an_abstract_socket_is_out_of_reach(box):
    address = f"\0roundtable-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        probe = f"import socket; socket.socket(socket.AF_UNIX).connect({address!r})"
        assert not box.gets_through(probe, "test")
        box.weaken(replace={"--unshare-net": ""})
        assert box.gets_through(probe, "test")


@both
def test_a_mount_can_be_read_and_not_written(box, where):
    (tools := box.home / "tools").mkdir()
    (tools / "version").write_text("1")
    probe = f"open({str(tools / 'version')!r}, 'w').write('2')"
    assert box.gets_through(f"open({str(tools / 'version')!r})", where, mounts=["~/tools"])
    assert not box.gets_through(probe, where, mounts=["~/tools"])
    assert (tools / "version").read_text() == "1"
    box.weaken(add=["--bind", tools, tools])
    assert box.gets_through(probe, where, mounts=["~/tools"])


@pytest.mark.parametrize(
    ("mount", "key"),
    [
        ("~/.config", ".config/roundtable/config.env"),
        ("~/.local", ".local/share/roundtable-bot/apps/shop/private-key.pem"),
    ],
)
def test_a_mount_does_not_show_the_keys_that_we_keep_below_it(box, mount, key):
    box.env = {name: value for name, value in box.env.items() if not name.startswith("XDG_")}
    key, tool = box.home / key, box.home / mount[2:] / "tool"
    key.parent.mkdir(parents=True, exist_ok=True)
    for file in (key, tool):
        file.write_text("1")
    assert box.gets_through(f"open({str(tool)!r})", "test", mounts=[mount])
    assert not box.gets_through(f"open({str(key)!r})", "test", mounts=[mount])
    with pytest.raises(NoSandbox, match=r"prove\.mounts"):
        box.run("", mounts=[str(key)])


def test_a_test_leaves_nothing_for_the_next_one(box, tmp_path):
    paths = "['README.md', 'made/by-setup', '/tmp/x', os.path.expanduser('~/x')]"
    write = f"import os\nfor path in {paths}: open(path, 'w').write('spoilt')"
    read = (
        f"import os\nassert any(os.path.exists(p) and 'spoilt' in open(p).read() for p in {paths})"
    )
    setup = "mkdir -p made; echo fine > made/by-setup"
    assert box.gets_through(write, "test", setup=setup)
    assert not box.gets_through(read, "test", setup=setup)
    assert box.repo.git("status", "--porcelain") == ""
    (kept := tmp_path / "kept").mkdir()
    box.weaken(add=["--bind", kept, "/sandbox/tree"])
    assert box.gets_through(write, "test", setup=setup)
    assert box.gets_through(read, "test", setup=setup)


def test_it_has_no_capability_and_cannot_get_one(box):
    has_one = "assert 'CapEff:\\t0000000000000000' not in open('/proc/self/status').read()"
    new_namespace = "import ctypes; assert ctypes.CDLL(None).unshare(0x10000000) == 0"
    assert not box.gets_through(has_one, "test")
    assert not box.gets_through(new_namespace, "test")
    box.weaken(replace={"--disable-userns": ""})
    assert box.gets_through(new_namespace, "test")
    box.weaken(add=["--cap-add", "CAP_CHOWN"])
    assert box.gets_through(has_one, "test")


@pytest.mark.parametrize(
    ("work", "cap", "outcome"),
    [
        ("time.sleep(1)", {"timeout_seconds": 0.5}, "timed_out"),
        ("os.close(1); os.close(2); time.sleep(1)", {"timeout_seconds": 0.5}, "timed_out"),
        ("kept = b'x' * (200 << 20)", {"memory_mb": 100}, "over_limit"),
        ("os.fork(); os.fork(); kept = b'x' * (50 << 20)", {"memory_mb": 100}, "over_limit"),
        ("[open(f'{d}/x', 'w').write('x' * (30 << 20)) for d in ('.', '/tmp', '/dev/shm')]",
         {"memory_mb": 80}, "over_limit"),
        ("[subprocess.Popen(['sleep', '2']) for _ in range(30)]", {"processes": 20}, "over_limit"),
    ],
)  # fmt: skip
def test_a_run_is_stopped_at_its_cap(box, work, cap, outcome):
    probe = f"import os, subprocess, time\n{work}\ntime.sleep(1)"
    stopped = box.run(probe, **cap)
    assert stopped.outcome == outcome
    assert f"prove.{next(iter(cap))}" in stopped.output
    assert box.run(probe).outcome == "passed"


def test_output_is_capped(box):
    stopped = box.run("while True: print('word ' * 1000)")
    assert stopped.outcome == "over_limit"
    assert len(stopped.output) < 7_000
    sandbox, flood = Sandbox(box.env, [], []), "head -c 9000000 /dev/zero"
    assert sandbox.run("", flood, Limits(60, 1 << 28, 64)).cap == "output"
    assert sandbox.run("", flood, Limits(60, 1 << 28, 64, output_bytes=1 << 24)).code == 0


@pytest.mark.parametrize("ending", ["exit 0", "sleep 60"])
def test_nothing_outlives_a_run(box, tmp_path, ending):
    # The pipe has a writer for as long as the background process lives.
    (shared := tmp_path / "shared").mkdir()
    os.mkfifo(shared / "pipe")

    def survives():
        reader = os.open(shared / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        script = f"exec 3>{shared}/pipe; setsid sleep 4 >/dev/null 2>&1 &\necho up >&3; {ending}"
        run = "timeout 3 sh {test}"
        box.run(script, run=run, mounts=[str(shared)], timeout_seconds=1)
        time.sleep(0.5)
        with open(reader, "rb", buffering=0) as pipe:
            assert pipe.read(10) == b"up\n"
            return pipe.read(10) is None

    assert not survives()
    box.weaken(replace={"--unshare-pid": ""})
    assert survives()


@pytest.mark.parametrize("mount", ["~/", "/", "{repo}", "{repo}/.git/objects", "{link}"])
def test_a_mount_that_would_show_the_home_or_git_folder_is_refused(box, tmp_path, mount):
    (link := tmp_path / "link").symlink_to(box.home)
    with pytest.raises(NoSandbox, match=r"prove\.mounts"):
        box.run("", mounts=[mount.format(repo=box.repo.path, link=link)])


def test_setup_is_kept_for_one_topic_while_the_dependency_files_are_unchanged(box):
    setup = "cp LICENSE ~/ && cat /proc/sys/kernel/random/uuid | tee stamp > ~/stamp"
    probe = "import os; print(open('stamp').read(), open(os.path.expanduser('~/stamp')).read())"

    def stamp(**settings):
        run = box.run(f"{probe}; assert not os.path.exists('old.py')", setup=setup, **settings)
        return run.output.split()[0], run.outcome

    box.repo.commit({"requirements.txt": "one\n", "old.py": "1", "LICENSE": "Free."})
    first = stamp()[0]
    box.repo.commit({"app.py": "2", "old.py": None})
    assert stamp() == (first, "passed")
    assert stamp(topic="another")[0] != first
    box.repo.commit({"requirements.txt": "two\n"})
    assert stamp()[0] != first


def test_a_dependency_with_a_like_init_file_is_no_copy_of_the_code(box):
    setup = "mkdir ~/other && echo > ~/other/__init__.py && cp /proc/sys/kernel/random/uuid stamp"
    stamps = set()
    for text in ("before", "after"):
        box.repo.commit({"app/__init__.py": "\n", "app/core.py": text})
        stamps.add(box.run("print(open('stamp').read())", setup=setup).output)
    assert len(stamps) == 1


@pytest.mark.parametrize("module", ["app/core.py", "core.py", "__init__.py"])
def test_a_setup_that_copies_the_code_is_not_kept_for_other_code(box, module):
    setup = "mkdir -p ~/site && cp -r src/* ~/site"
    probe = f"import os; print(open(os.path.expanduser('~/site/{module}')).read())"
    for text in ("before", "after"):
        box.repo.commit({f"src/{module}": text})
        assert box.run(probe, setup=setup).output == text


def test_a_link_that_setup_leaves_leads_nowhere_outside(box, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    box.repo.commit({"install.sh": f"ln -s {outside} planted"})
    box.run("", setup="sh install.sh")
    box.repo.commit({"planted/file": "text"})
    assert box.run("open('planted/file')", setup="sh install.sh").outcome == "passed"
    assert not list(outside.iterdir())


@isolated
def test_it_starts_inside_another_namespace(box, listener):
    assert box.gets_through("print()", "test")
    assert box.gets_through(listener, "setup")
    assert not box.gets_through(listener, "test")
