"""Runs one shell command in bubblewrap. All that the command can see is listed here."""

import json
import os
import resource
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryFile

from roundtable_bot.errors import TurnError
from roundtable_bot.render import one_line
from roundtable_bot.sandbox.limits import Cap, Limits, exceeded, watch
from roundtable_bot.seats.variables import variable_files

# The working folder. It is the same for every tree, since an install records absolute paths.
TREE = "/sandbox/tree"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Not all of /etc, which may hold keys and the passwords of package registries.
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "os-release"),
    *("passwd", "group", "nsswitch.conf", "hosts", "services", "protocols", "mime.types"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates"),
    *("pki/tls/certs", "pki/tls/cert.pem", "pki/ca-trust"),
)
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--disable-userns", "--cap-drop", "ALL", "--new-session", "--die-with-parent"),
)
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# Printed before the command starts, so that a failure of the sandbox is not taken for the test's.
_STARTED = b"\0started\0"
_SCRIPT = 'sh -ec "$1" && printf "\\0started\\0" && exec sh -c "$2"'


class NoSandbox(TurnError):
    """The sandbox cannot start on this machine, so nothing was run."""


@dataclass(frozen=True, slots=True)
class Finished:
    # None if the command did not start, or was stopped at `cap`.
    code: int | None
    output: str
    cap: Cap | None = None


class Sandbox:
    def __init__(
        self, environ: Mapping[str, str], mounts: Sequence[str], private: Sequence[Path]
    ) -> None:
        """`private` are the folders that must stay out of sight, beside the home folder."""
        home = Path(os.path.normpath(environ.get("HOME", "")))
        # At its own path, since the toolchains in it refer to that.
        self.home = home if home.is_absolute() and home.name else Path("/home/sandbox")
        self.mounts = [Path(os.path.normpath(self._expand(mount))) for mount in mounts]
        self._private = [path.resolve() for path in (self.home, *private)]
        # Where we keep models' keys and an App's, often beside toolchains, as in ~/.local.
        config_env, api_keys = variable_files(environ)
        data = Path(environ.get("XDG_DATA_HOME", "").strip() or self.home / ".local/share")
        keys = (config_env.parent, config_env, api_keys, data / "roundtable-bot")
        self._keys = [path.resolve() for path in keys if path.exists()]
        self._path = [each for each in environ.get("PATH", "").split(":") if each.startswith("/")]
        self._is_closed = threading.Event()

    def check(self) -> None:
        """Raises NoSandbox, with the cause and the remedy, unless a command can run."""
        tried = self.run("", "true", Limits(60, 1 << 40, 100_000))
        if tried.code != 0:
            said = one_line(tried.output).strip(". ")[:300] or "it printed nothing"
            raise NoSandbox(
                f"bubblewrap cannot start a sandbox here ({said}). It needs version 0.8 or later, "
                "and leave to make user namespaces: see docs/proofs.md."
            )

    def close(self) -> None:
        """Stops the commands that other threads are running."""
        self._is_closed.set()

    def run(
        self,
        prepare: str,
        command: str,
        limits: Limits,
        *,
        inputs: Mapping[str, Path] | None = None,
        outputs: Mapping[str, Path] | None = None,
        network: bool = False,
    ) -> Finished:
        """Run our own `prepare`, then `command`. The maps are from a path inside to one outside."""
        options = [
            *_ISOLATION,
            *(("--ro-bind-try", *["/etc/resolv.conf"] * 2) if network else ("--unshare-net",)),
            *self._file_system(limits),
            *(word for at, path in (inputs or {}).items() for word in ("--ro-bind", path, at)),
            *(word for at, path in (outputs or {}).items() for word in ("--bind", path, at)),
            *("--remount-ro", "/dev", "--remount-ro", "/proc", "--remount-ro", "/"),
            *("--hostname", "sandbox", "--chdir", TREE),
        ]
        # The kernel's limits are a second line, above the caps that `watch` reports.
        rlimits = (
            f"--nproc={_within(resource.RLIMIT_NPROC, 2 * limits.processes)}",
            f"--fsize={_within(resource.RLIMIT_FSIZE, 2 * limits.memory_bytes)}",
        )
        inside = ("prlimit", "--core=0", *rlimits, "sh", "-c", _SCRIPT, "sh", prepare, command)
        return self._start([*map(str, options), "--", *inside], limits)

    def _start(self, arguments: Sequence[str], limits: Limits) -> Finished:
        output = bytearray()
        with (
            TemporaryFile() as info,
            subprocess.Popen(
                [self._program(), "--info-fd", str(info.fileno()), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                # Not `--clearenv`: the command could still read bubblewrap's own, in /proc/1.
                env=self._environment(),
                cwd="/",
                pass_fds=[info.fileno()],
                start_new_session=True,
            ) as process,
        ):

            def measure() -> Cap | None:
                if self._is_closed.is_set():
                    raise TurnError("The run was stopped.")
                # Until then, the sandbox's first process may still have our own root.
                if _STARTED not in output:
                    return None
                pid = json.loads(os.pread(info.fileno(), 4096, 0))["child-pid"]
                try:
                    return exceeded(Path(f"/proc/{pid}/root"), self._in_memory, limits)
                except PermissionError:
                    # A process that is ending belongs to root for a moment.
                    _require_ending(process)
                    return None

            assert process.stdout
            try:
                cap = watch(process.stdout.fileno(), output, limits, measure)
                code = None if cap else process.wait()
            finally:
                # This ends its process namespace, and so all that the command started.
                process.kill()
        before, started, after = output.partition(_STARTED)
        text = (after if started else before).decode(errors="replace")
        return Finished(code if started else None, text, cap)

    def _program(self) -> str:
        if found := shutil.which("bwrap", path=":".join(self._path)):
            return found
        if sys.platform != "linux":
            raise NoSandbox("The sandbox, bubblewrap, needs Linux. Use a Linux VM, or prove in CI.")
        raise NoSandbox(
            "The sandbox, bubblewrap, is not installed: there is no `bwrap` on PATH. "
            "Install it, as with `apt-get install bubblewrap`."
        )

    @property
    def _in_memory(self) -> list[str]:
        return ["/tmp", "/dev/shm", str(self.home), TREE]

    def _file_system(self, limits: Limits) -> Iterator[str | Path]:
        for path in (*_SYSTEM, *(f"/etc/{name}" for name in _ETC)):
            yield from ("--ro-bind-try", path, path)
        yield from ("--proc", "/proc", "--dev", "/dev")
        # Such as a checkout in /usr/src.
        covered = [
            str(path) for path in self._private if _is_below(path, _SYSTEM) and path.exists()
        ]
        for folder in sorted({*covered, *self._in_memory}):
            size = limits.memory_bytes if folder in self._in_memory else 4096
            yield from ("--size", str(size), "--tmpfs", folder)
        for mount in self.mounts:
            self._refuse_if_private(mount)
            yield from ("--ro-bind-try", mount, mount)
        # After all the mounts, so that a later one cannot uncover them.
        for mount, key in product(self.mounts, self._keys):
            if key.is_relative_to(real := mount.resolve()):
                cover = ("--size", "4096", "--tmpfs") if key.is_dir() else ("--ro-bind", os.devnull)
                yield from (*cover, mount / key.relative_to(real))

    def _refuse_if_private(self, mount: Path) -> None:
        real = mount.resolve()
        private = (*self._private, *map(Path, ("/tmp", "/dev/shm", "/run")))
        shown = [path for path in private if path.is_relative_to(real)]
        if shown or ".git" in real.parts or _is_below(real, ("/proc", "/sys", *self._keys)):
            raise NoSandbox(
                f"`prove.mounts` names {mount}, which would show {shown[0] if shown else real} to "
                "the code under review. Name only the folders of toolchains."
            )

    def _environment(self) -> dict[str, str]:
        visible = [each for each in self._path if _is_below(Path(each), (*_SYSTEM, *self.mounts))]
        return {
            "PATH": ":".join(dict.fromkeys((*visible, *_SYSTEM_PATH))),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "CI": "true",
            "NO_COLOR": "1",
            # Bytecode that set-up leaves for one tree could pass for another's.
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def _expand(self, mount: str) -> str:
        return f"{self.home}{mount[1:]}" if mount.startswith("~") else mount


def _within(kind: int, wanted: int) -> int:
    """No process may raise its hard limit."""
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)


def _require_ending(process: "subprocess.Popen[bytes]") -> None:
    try:
        process.wait(timeout=2)
    except subprocess.TimeoutExpired:
        raise NoSandbox(
            "The sandbox's memory and processes cannot be measured, so it was stopped. "
            "Use a `bwrap` that is not setuid."
        ) from None


def _is_below(path: Path, folders: Sequence[str | Path]) -> bool:
    return any(map(path.is_relative_to, folders))
