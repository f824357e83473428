"""`ProofRunner`: runs a test file on a throwaway copy of a commit, after that commit's set-up."""

import shlex
import threading
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import Tree
from roundtable_bot.config.prove import ProveConfig
from roundtable_bot.core.review.proofs import ProofFile, ProofRun, is_test_path
from roundtable_bot.core.text import shortened, shortened_in_middle
from roundtable_bot.errors import TurnError
from roundtable_bot.log.store import Store
from roundtable_bot.render import one_line, plain
from roundtable_bot.sandbox.bubblewrap import TREE, Finished, Sandbox
from roundtable_bot.sandbox.limits import MOST_OUTPUT_BYTES, Limits
from roundtable_bot.sandbox.outcomes import outcome_of
from roundtable_bot.sandbox.setups import Setups

LONGEST_OUTPUT = 6_000

_SOURCE, _ARCHIVE, _TEST = "/sandbox/source", "/sandbox/setup.tar", "/sandbox/test"
# Files are copied inside the sandbox, where no symlink among them can lead anywhere.
_COPY = f"cp -RP {_SOURCE}/. ."
_UNPACK = f"tar -xf {_ARCHIVE} -C / --skip-old-files --no-same-owner"
_REMOVE_SOURCE = f"(cd {_SOURCE} && find . ! -type d -print0) | xargs -0 rm -f"


class SetupFailed(TurnError):
    """`prove.setup` did not succeed on a commit, so no test can run there."""


def sandbox_for(
    config: ProveConfig, environ: Mapping[str, str], repository: Repository | None
) -> Sandbox:
    private = (repository.git_dir, repository.top) if repository else ()
    return Sandbox(environ, config.mounts, [path for path in private if path])


class ProofRunner:
    """For one topic. Threads may share it, and one command runs at a time. Close it after use."""

    def __init__(
        self, config: ProveConfig, environ: Mapping[str, str], store: Store, topic: str
    ) -> None:
        self.config, self._mask = config, store.masker.mask
        self._sandbox = sandbox_for(config, environ, store.repository)
        self._setups = Setups(store.repository.git_dir, topic, config)
        self._scratch = TemporaryDirectory(prefix="roundtable-", ignore_cleanup_errors=True)
        self._lock = threading.RLock()
        self._is_checked = self._is_closed = False
        self._exports: dict[str, Path] = {}
        self._failed_setups: dict[str, SetupFailed] = {}

    def prepare(self, tree: Tree) -> dict[str, Path]:
        """What a test on this tree starts from. Raises NoSandbox or SetupFailed."""
        with self._lock:
            if self._is_closed:
                raise TurnError("The run was stopped.")
            if not self._is_checked:
                self._sandbox.check()
                self._is_checked = True
            if tree.commit not in self._exports:
                tree.export(folder := Path(self._scratch.name, tree.commit), links=True)
                self._exports[tree.commit] = folder
            inputs = {_SOURCE: self._exports[tree.commit]}
            if not self.config.setup:
                return inputs
            return {**inputs, _ARCHIVE: self._setups.find(tree) or self._set_up(tree, inputs)}

    def run(self, tree: Tree, test: ProofFile) -> ProofRun:
        """The test takes the place of a file at its path, such as a copy that was saved there."""
        # It goes into a shell command, and may come from a log that someone else wrote.
        if not is_test_path(test.path):
            raise TurnError(f"A test may not have the path {test.path[:100]!r}.")
        with self._lock:
            inputs = self.prepare(tree)
            steps = [_COPY, *([_UNPACK] if _ARCHIVE in inputs else [])]
            steps += [f"mkdir -p ./{Path(test.path).parent}", f"rm -rf ./{test.path}"]
            steps += [f"cp {_TEST} ./{test.path}"]
            command = self.config.command_for(test.path)
            limits = self._limits(self.config.timeout_seconds)
            with NamedTemporaryFile(dir=self._scratch.name) as file:
                Path(file.name).write_bytes(test.text.encode(errors="replace"))
                Path(file.name).chmod(0o755 if test.text.startswith("#!") else 0o644)
                inputs[_TEST] = Path(file.name)
                finished = self._sandbox.run("\n".join(steps), command, limits, inputs=inputs)
        output = self._output(finished, limits, "timeout_seconds")
        return ProofRun(outcome_of(command, test.path, finished), finished.code, output)

    def close(self) -> None:
        self._is_closed = True
        self._sandbox.close()
        with self._lock:
            self._scratch.cleanup()

    def _set_up(self, tree: Tree, inputs: dict[str, Path]) -> Path:
        if failure := self._failed_setups.get(tree.commit):
            raise failure
        excluded = (f"--exclude={str(mount)[1:]}" for mount in self._sandbox.mounts)
        pack = ["tar", "-cf", _ARCHIVE, "-C", "/", "--anchored", "--no-wildcards", *excluded]
        pack += [TREE[1:], str(self._sandbox.home)[1:]]
        setup = shlex.join(["sh", "-ec", self.config.setup or ""])
        # Only what it added is kept: the tree's own files come from the commit that is tested.
        command = f"{setup} && {_REMOVE_SOURCE} && {shlex.join(pack)}"
        limits = self._limits(self.config.setup_timeout_seconds)
        with self._setups.adding(tree) as archive:
            finished = self._sandbox.run(
                _COPY, command, limits, inputs=inputs, outputs={_ARCHIVE: archive}, network=True
            )
            if finished.code != 0:
                output = one_line(self._output(finished, limits, "setup_timeout_seconds"))
                self._failed_setups[tree.commit] = SetupFailed(
                    f"`prove.setup` failed on {tree.commit[:12]}: "
                    f"{shortened_in_middle(output, 800).rstrip('. ') or 'it printed nothing'}. "
                    "Correct it, or list the toolchain that it needs under `prove.mounts`."
                )
                raise self._failed_setups[tree.commit]
        kept = self._setups.find(tree)
        assert kept
        return kept

    def _limits(self, seconds: float) -> Limits:
        return Limits(seconds, self.config.memory_mb << 20, self.config.processes)

    def _output(self, finished: Finished, limits: Limits, time_key: str) -> str:
        # Output that was cut off may end in half a secret, which the masker would not know.
        cut = shortened if finished.cap == "output" else shortened_in_middle
        # Masked with its surroundings first, and again once control characters are out of the way.
        text = self._mask(plain(self._mask(cut(finished.output, 10 * LONGEST_OUTPUT))))
        text = shortened_in_middle(text.strip(), LONGEST_OUTPUT)
        caps = {
            "time": f"{limits.seconds:g} seconds (`prove.{time_key}`)",
            "memory": f"{self.config.memory_mb} MB of memory (`prove.memory_mb`)",
            "processes": f"{limits.processes} processes and threads (`prove.processes`)",
            "output": f"{MOST_OUTPUT_BYTES >> 20} MB of output",
        }
        return f"{text}\nStopped at {caps[finished.cap]}.".lstrip() if finished.cap else text
