"""Histories in this process: the product's review, without git, the stored log or programs."""

import asyncio
import difflib
import hashlib
import json
import time
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from roundtable_bot.change.changed_files import FileVersion
from roundtable_bot.change.model import Change
from roundtable_bot.change.objects import GitObject
from roundtable_bot.change.patches import FileText, digest_of, file_change
from roundtable_bot.change.tree import Tree, TreeEntry
from roundtable_bot.config.model import Config
from roundtable_bot.core.engine import Validator, apply, decide
from roundtable_bot.core.review.plan_choice import TopicPlan
from roundtable_bot.core.review.submitting import Reread
from roundtable_bot.core.state import State
from roundtable_bot.errors import RoundtableError, TurnError
from roundtable_bot.log.store import Store
from roundtable_bot.masking import Masker
from roundtable_bot.reviews import dismissal
from roundtable_bot.reviews.job import prepare_review
from roundtable_bot.reviews.plan_lines import names_in
from roundtable_bot.reviews.plan_selection import PlanRequest
from roundtable_bot.reviews.review import review
from roundtable_bot.runner.run import Holder
from roundtable_bot.runner.trusted import read_trusted_base
from roundtable_bot.seats import prompt
from roundtable_bot.seats.base import RawReply
from tests.differential import seat
from tests.differential.project import SCAN_FILE
from tests.differential.scanner import scan

TOPIC = "branch-work"
MODE = "100644"

_plan_names = lru_cache(names_in)


class MemoryRepository:
    top = None
    git_dir = Path("unused")

    def __init__(self):
        self.objects = {}

    def add(self, kind, text):
        object_id = hashlib.sha1(text.encode()).hexdigest()
        self.objects[object_id] = GitObject(object_id, kind, text.encode())
        return object_id

    def read_object(self, name):
        return self.objects.get(name)

    def blob(self, blob_id):
        return self.objects[blob_id].data

    def resolve(self, name):
        return name if name in self.objects else None

    def commit(self, files):
        ids = {path: self.add("blob", text) for path, text in sorted(files.items())}
        tree_id = self.add("tree", str(ids))
        commit_id = self.add("commit", f"tree {tree_id}\n\n{len(self.objects)}")
        self.objects[f"{commit_id}^{{tree}}"] = self.objects[tree_id]
        tree = Tree(self, commit_id)
        tree.entries = {path: TreeEntry(MODE, blob_id) for path, blob_id in ids.items()}
        tree.prefetch = lambda paths=None: None
        return tree


class MemoryStore(Store):
    def __init__(self, repository):
        super().__init__(repository, "memory", Masker({}))
        self.states = {}


class MemoryJournal:
    """Applies events as they are decided, without writing them down."""

    def __init__(self, store, topic, clock=time.time):
        self.store, self.topic, self.clock = store, topic, clock
        self.mask = store.masker.mask
        self.state = store.states.setdefault(topic, State(topic))

    def refresh(self):
        return self.state

    read = refresh

    def submit(self, *commands):
        events, now = [], self.clock()
        validator = Validator()
        for command in commands:
            for event in decide(self.state, command, now):
                validator.check(self.state, event)
                apply(self.state, event, now)
                events.append(event)
        return events


class InlineLoop(asyncio.SelectorEventLoop):
    """Without threads, turns end in the same order every time."""

    def run_in_executor(self, executor, function, *args):
        async def call():
            return function(*args)

        return self.create_task(call())

    def add_signal_handler(self, *_):
        pass


class MemorySeat:
    def __init__(self, name, trouble, readings):
        self.name, self.trouble, self.readings = name, trouble, readings

    async def send(self, request, meter):
        text = prompt.joined(request.rules, request.material, prompt.closing(request, prose=False))
        sent = {**request.fields, "task": request.task, "seat": self.name, "prompt": text}
        printed, reading = seat.answer(sent, self.trouble)
        self.readings += [reading] if reading else []
        if printed is None:
            raise TurnError("The model is overloaded.")
        return RawReply(printed, "command")


class CoreDriver:
    def __init__(self):
        self.repository, self.trees = MemoryRepository(), {}
        self.store = MemoryStore(self.repository)

    def __enter__(self):
        self.stack = ExitStack()
        self.folder = Path(self.stack.enter_context(TemporaryDirectory(prefix="differential-")))
        loop = self.stack.enter_context(closing(InlineLoop()))
        for name, stand_in in {
            "runner.loop.asyncio.run": loop.run_until_complete,
            "reviews.turns.open_seat": self._seat,
            "reviews.job.read_change": lambda *_: self.read,
            "runner.trusted.parse_config": _config,
            "reviews.precedents.Journal": MemoryJournal,
            "checks.sarif.check.workspace_of": lambda *_: nullcontext(),
        }.items():
            self.stack.enter_context(patch(f"roundtable_bot.{name}", stand_in))
        return self

    def __exit__(self, *_):
        self.stack.close()

    def review(self, project, change, step):
        self.troubles, self.readings = dict(step.troubles), []
        (self.folder / SCAN_FILE).unlink(missing_ok=True)
        # There is no checkout to vouch for a scan, so each one names its commit.
        if sarif := scan(change, step.scan, lambda commit: self._tree(commit).commit, stamp=True):
            (self.folder / SCAN_FILE).write_text(sarif)
        trusted = replace(read_trusted_base(self._tree(change.base), {}, None), folder=self.folder)
        self.read = self._change(change.merge_base, change.head)
        try:
            written = [name for message in change.messages for name in _plan_names(message)]
            kept = MemoryJournal(self.store, TOPIC).state[TopicPlan]
            request = PlanRequest(written, step.plan, kept, by="Test")
            job = prepare_review(trusted, self.read.after.commit, "Work", request=request)
            run = replace(trusted.run(), holder=Holder("test", lambda other: False))
            commands = [Reread("Test")] if step.full else []
            report = review(MemoryJournal(self.store, TOPIC), job, run, commands).as_json()
        except RoundtableError as error:
            report = {"verdict": "an error", "reasons": [str(error)], "findings": []}
        return report, self.readings

    def detour(self, project, kind):
        return [], []

    def dismiss(self, finding):
        try:
            dismissal.dismiss(MemoryJournal(self.store, TOPIC), finding, "Test", "It is meant.")
        except RoundtableError as error:
            return str(error)
        return None

    def _seat(self, config, seat_context):
        return MemorySeat(config.name, self.troubles.get(config.name), self.readings)

    def _tree(self, commit):
        if commit not in self.trees:
            self.trees[commit] = self.repository.commit(commit.files(["seat"]))
        return self.trees[commit]

    def _change(self, old, new):
        """As git would give it, but the model says which files were renamed."""
        before, after = self._tree(old), self._tree(new)
        files = []
        for file in old.paths | new.paths:
            pair = _side(before, old.paths.get(file)), _side(after, new.paths.get(file))
            if pair[0] != pair[1]:
                texts = [self.repository.blob(side.id) if side else b"" for side in pair]
                hunks = _hunks(*(text.decode() for text in texts))
                files.append(file_change(pair, [hunks], FileText(texts[0]), None))
        by_path = {file.path: file for file in sorted(files, key=lambda file: file.path)}
        return Change(before, after, by_path, digest_of([f.digest for f in by_path.values()]))


def _side(tree, path):
    return path and FileVersion(path, MODE, tree.entries[path].id)


@lru_cache(maxsize=256)
def _hunks(old, new):
    _, _, *lines = [*difflib.unified_diff(old.splitlines(True), new.splitlines(True))] or ("", "")
    return "".join(lines)


@lru_cache(maxsize=256)
def _config(data, path):
    return Config.model_validate(json.loads(data))
