"""The in-memory host: its settings, its events, and a run of the product for each."""

import io
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from datetime import datetime
from unittest.mock import patch

from roundtable_bot.errors import RoundtableError
from roundtable_bot.pulls.host import Item
from roundtable_bot.pulls.reconcile import reconcile
from roundtable_bot.pulls.triggers import (
    Search,
    Trigger,
    comment_trigger,
    pull_trigger,
    review_trigger,
)
from tests.support.hosts.fake import FakeHost
from tests.support.hosts.records import next_id, now
from tests.support.memory.adapter import (
    MemoryAdapter,
    account,
    comment_of,
    pull_of,
    thread_comments_of,
)


class MemoryHost(FakeHost):
    """`lacks` holds the optional features that are off: see `adapter.FEATURES`."""

    html_url = "https://code.example.test/acme/shop"
    bot_login, token = "roundtable[bot]", "mem_" + "w" * 36

    def __init__(self, folder, env):
        super().__init__(folder, env)
        self.lacks, self.withheld_rights = set(), set()
        # Not GitHub's figures, so that a limit which is written into the rules shows.
        self.max_comment_length, self.max_status_length, self.max_threads = 50_000, 120, 40

    def adapter(self):
        return MemoryAdapter(self, Run(self.schedule_event()))

    def forbid_comments(self):
        self.withheld_rights.add("comment")

    def hide_ended_runs(self):
        self.lacks.add("ended runs")

    def comment_event(self, item, comment, old_body=None):
        written = comment_of(item, comment)
        place = Item(item.number, item.is_pull)
        return Event(self, "comment", lambda adapter: [comment_trigger(adapter, place, written)])

    def thread_event(self, pull, comment):
        written = next(each for each in thread_comments_of(pull) if each.id == comment.id)
        place = Item(pull.number)
        return Event(self, "reply", lambda adapter: [comment_trigger(adapter, place, written)])

    def review_event(self, pull, review, action, by):
        return Event(self, action, lambda _: [review_trigger(pull.number)])

    def pull_event(self, pull, action, by, **details):
        changed = pull_of(pull)
        return Event(
            self, action, lambda adapter: [pull_trigger(adapter, changed, account(by))], pull.head
        )

    def push_event(self, branch, before, after, by):
        return Event(self, "push", lambda _: [Search.UNRECORDED_MERGES, Search.RELEASED_PULLS])

    def schedule_event(self):
        def everything(_):
            items = [i for i in self.issues.values() if i.comments or i.state == "open"]
            return [Search.UNRECORDED_MERGES, *map(_manual_trigger, items)]

        return Event(self, "schedule", everything)

    def manual_event(self, pull, by):
        return Event(self, "manual", lambda _: [_manual_trigger(pull)])


def _manual_trigger(item):
    return Trigger(Item(item.number, item.is_pull), may_retry=lambda: True)


@dataclass
class Event:
    host: MemoryHost = field(repr=False)
    name: str
    triggers: Callable = field(repr=False)
    head: str | None = None
    index: int | None = None
    at: datetime = field(default_factory=now)

    def deliver(self, env=None):
        run = Run(self)
        if all(other.is_over for other in self.host.runs):
            return run.execute(env or {})
        # A fault's hook delivers this inside another run, whose event loop holds this thread.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(run.execute, env or {}).result()


class Run:
    def __init__(self, event):
        self.event, self.name = event, f"memory-{next_id()}"
        self.url = f"{event.host.html_url}/runs/{self.name}"
        self.requests, self.is_over, self._log = [], False, io.StringIO()

    def __repr__(self):
        return f"<{self.event.name} run:\n{self.output}>"

    @property
    def output(self):
        return self._log.getvalue()

    @property
    def warnings(self):
        lines = self.output.splitlines()
        return [line.removeprefix("warning: ") for line in lines if line.startswith("warning: ")]

    def execute(self, env):
        host = self.event.host
        host.runs.append(self)
        environ = {name: str(value) for name, value in (host.env | host.secrets | env).items()}
        adapter = MemoryAdapter(host, self)
        try:
            with patch.dict(os.environ, environ), redirect_stderr(self._log):
                report = reconcile(adapter, self.event.triggers(adapter), environ)
        except RoundtableError as error:
            # A wrong input stops the run before it begins, and the command prints why.
            print(error, file=self._log)
            self.exit_code = error.exit_code
            return self
        finally:
            self.is_over = True
        self.exit_code, self.cost_usd = report.exit_code, round(report.cost_usd, 4)
        self.verdict = report.verdict
        return self
