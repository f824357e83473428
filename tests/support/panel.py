"""A panel of scripted command seats. It proves plumbing, not review quality."""

import json
import sys
from pathlib import Path

import yaml

SEAT = Path(__file__).with_name("scripted_seat.py")


class Panel:
    """Three reviewers who find nothing until they are told otherwise."""

    def __init__(self, folder, names=("r1", "r2", "r3")):
        self.folder, self.names = Path(folder), list(names)
        (self.folder / "calls").mkdir(parents=True)
        self._scripts = {}
        self._taken = 0
        self.set()

    def seat(self, name, **settings):
        command = [sys.executable, "-IS", str(SEAT), str(self.folder)]
        return {"name": name, "command": command, **settings}

    def config(self, **settings):
        """The text of a config that seats this panel. Checks are off unless they are named."""
        # The seats share one list, which is written once: every run parses this text, and slowly.
        seat = self.seat("")
        seats = [seat | {"name": name} for name in self.names]
        return yaml.safe_dump({"seats": seats, "checks": [], **settings}, allow_unicode=True)

    def set(self, *seats, **script):
        """Script the named seats, or all of them.

        raises: findings for every review. votes: "uphold" or "refute". fails: True or a task.
        rates: the severity of its votes.
        prints: raw output. sleeps: seconds. adds: keys for every reply, such as `cost_usd`.
        replies: {task: [reply, ...]}. criteria: {criterion: the text that meets it}.
        ballots: {a finding's title: the fields of its vote}.
        undisputed: True to say that an appeal argues nothing.
        """
        for seat in seats or ["*"]:
            self._scripts.setdefault(seat, {}).update(script)
        scratch = self.folder / "script.tmp"
        scratch.write_text(json.dumps(self._scripts))
        scratch.rename(self.folder / "script.json")

    def flags(self, text, by=None, **finding):
        """Raise a finding on each added line with this text. Voters uphold it while it is there."""
        finding = {"severity": "high", "title": text, "body": f"{text} is wrong.", **finding}
        for seat in by or self.names:
            flags = self._scripts.get(seat, {}).get("flags", [])
            self.set(seat, flags=[*flags, {"text": text, "finding": finding}])
        self.set(evidence={**self._scripts["*"].get("evidence", {}), finding["title"]: text})

    def forget(self):
        self._scripts = {}
        self.set()

    def calls(self, task=None):
        """Every request so far, oldest first."""
        files = sorted((self.folder / "calls").glob("*.json"))
        requests = [json.loads(file.read_text()) for file in files]
        return [request for request in requests if task in (None, request["task"])]

    def new_calls(self, task=None):
        """The requests since this was last asked."""
        calls = self.calls()
        fresh, self._taken = calls[self._taken :], len(calls)
        return [request for request in fresh if task in (None, request["task"])]
