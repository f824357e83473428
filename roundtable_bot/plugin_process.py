"""Finding a plugin by its entry point, and calling it in a child process.

There it cannot print into our JSON or MCP output, end the run with `sys.exit(0)`, or outlast a
time-out. Finding one reads only package metadata, so validating a config runs no plugin code.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from roundtable_bot.core.text import shortened
from roundtable_bot.errors import TurnError, UsageError
from roundtable_bot.plugins import CheckedFile, CheckFinding, SeatReply, SeatRequest

CHECKS_GROUP, SEATS_GROUP = "roundtable_bot.checks", "roundtable_bot.seats"
HOW_TO_INSTALL = "If it is a plugin, install its package in the same environment as roundtable-bot"
_TIMEOUT_SECONDS = 300
_LONGEST_CAUSE = 500
_CHILD = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from roundtable_bot.plugin_process import main; main(sys.argv[1])"
)


@dataclass(frozen=True, slots=True)
class Plugin:
    name: str
    # As `module:function`.
    function: str
    # The name and the version of its package.
    release: str

    @property
    def command(self) -> list[str]:
        """Reads `{"files": […]}`, `{"request": {…}}`, or `{}` to try only the import."""
        flag = "-I" if sys.flags.isolated else "-P"
        return [sys.executable, flag, "-c", _CHILD, self.function, *_import_path()]

    def call(self, message: dict[str, Any], environ: Mapping[str, str]) -> Any:
        try:
            # What it starts, such as `python -m linter`, would import from the working directory.
            with TemporaryDirectory(prefix="roundtable-", ignore_cleanup_errors=True) as folder:
                done = subprocess.run(
                    self.command,
                    input=json.dumps(message).encode(),
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    cwd=folder,
                    env=environ,
                    timeout=_TIMEOUT_SECONDS,
                )
        except subprocess.TimeoutExpired:
            raise self.error(f"took over {_TIMEOUT_SECONDS} seconds") from None
        except OSError as error:
            raise self.error(f"could not be started: {error.strerror}") from error
        return self.result(done.returncode, done.stdout.decode(errors="replace"))

    def import_error(self, environ: Mapping[str, str]) -> str | None:
        try:
            self.call({}, environ)
        except TurnError as error:
            return str(error)
        return None

    def result(self, status: int, output: str) -> Any:
        try:
            reply = json.loads(output)
        except ValueError:
            raise self.error(f"exited with status {status} and no result") from None
        if "error" in reply:
            raise self.error(reply["error"])
        return reply["result"]

    def error(self, problem: str) -> TurnError:
        cause = shortened(" ".join(problem.split()), _LONGEST_CAUSE).rstrip(".")
        return TurnError(
            f"The plugin `{self.name}` ({self.release}) {cause}. "
            "Fix that, upgrade its package, or take it out of the config."
        )


def _import_path() -> list[str]:
    """Our `sys.path`, to which `python -c` or `PYTHONPATH=.` adds the code under review."""
    folders = [Path(entry).resolve() for entry in sys.path]
    return [*(str(each) for each in folders if each != Path.cwd()), str(Path(__file__).parents[1])]


def installed_names(group: str) -> list[str]:
    return sorted(entry.name.lower() for entry in entry_points(group=group))


def find_plugin(group: str, name: str) -> Plugin | None:
    found = [
        Plugin(name, entry.value.partition("[")[0].replace(" ", ""), f"{dist.name} {dist.version}")
        for entry in entry_points(group=group)
        if entry.name.lower() == name and (dist := entry.dist)
    ]
    if len(found) > 1:
        releases = " and ".join(sorted(plugin.release for plugin in found))
        raise UsageError(f"{releases} both provide the plugin `{name}`. Uninstall one.")
    return found[0] if found else None


def main(function_name: str) -> None:
    """The child's side."""
    # Whatever the plugin prints goes to standard error.
    with open(os.dup(1), "wb") as output:
        os.dup2(2, 1)
        message, problem = json.load(sys.stdin), "cannot be imported"
        try:
            function = resolve_name(function_name)
            problem = "failed"
            reply = {"result": _call(function, message)}
        except (Exception, SystemExit) as error:  # noqa: BLE001
            reply = {"error": f"{problem}: {type(error).__name__}: {error}"}
        # Half a surrogate pair cannot be stored.
        output.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace"))
    # A thread that the plugin left running must not keep the turn waiting.
    os._exit(0)


def _call(function: Any, message: dict[str, Any]) -> Any:
    if "request" in message:
        return _as_dict(function(SeatRequest(**message["request"])), SeatReply)
    if "files" in message:
        findings = function([CheckedFile(**file) for file in message["files"]])
        # An empty string or dict would pass for "nothing found".
        if findings is None or isinstance(findings, str | bytes | dict):
            raise TypeError(f"it returned {type(findings).__name__}, not a list of CheckFinding")
        return [_as_dict(finding, CheckFinding) for finding in findings]
    return None


def _as_dict(value: object, expected: type[SeatReply | CheckFinding]) -> dict[str, Any]:
    if not isinstance(value, expected):
        raise TypeError(f"it returned {type(value).__name__}, not {expected.__name__}")
    return asdict(value)
