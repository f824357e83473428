import json
import shlex
import sys
from pathlib import Path

from tests.support import stand_in_claude

CONTINUE = {"action": "continue", "guidance": "Ask about cost."}
SYNTHESIZE = {"action": "synthesize", "guidance": "They agree."}


def usual(call):
    return CONTINUE if call.task == "moderate" else f"Words of {call.model}."


def program(env, name, source):
    """A Python script on PATH."""
    path = Path(env["PATH"].split(":")[0]) / name
    path.write_text(f"#!{sys.executable} -IS\nimport sys\n{source}\n")
    path.chmod(0o755)


def lines_of(transcript):
    return [json.loads(line) for line in Path(transcript).read_text().splitlines()]


def flag(call, name):
    """Every value that a call to `claude` gave this flag."""
    return [
        value for word, value in zip(call["args"], call["args"][1:], strict=False) if word == name
    ]


class Claude:
    """A stand-in for the `claude` CLI on PATH. `stand_in_claude.py` lists what it can be told."""

    def __init__(self, folder, env):
        self.folder = folder
        folder.mkdir()
        path = Path(env["PATH"].split(":")[0]) / "claude"
        command = shlex.join([sys.executable, "-IS", stand_in_claude.__file__, str(folder)])
        path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        path.chmod(0o755)
        self.set()

    def set(self, **script):
        (self.folder / "script.json").write_text(json.dumps(script))

    def calls(self, who=None):
        calls = [json.loads(file.read_text()) for file in sorted(self.folder.glob("*.call"))]
        return [call for call in calls if who in (None, call["who"])]
