"""What must hold for any input to each parser of ours. Hypothesis and atheris both call these."""

import hashlib
import json
import re
import threading
from contextlib import suppress

from roundtable_bot.change import filenames, hunks, pieces
from roundtable_bot.change.diff import read_change
from roundtable_bot.change.model import FileChange
from roundtable_bot.change.repository import Repository
from roundtable_bot.core.engine import next_turns
from roundtable_bot.core.review.answers import PatchesRead, VotesCast
from roundtable_bot.core.review.state import Assessment, Review
from roundtable_bot.errors import LogError, Refused
from roundtable_bot.log.codec import ChainEnd, decode, encode
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import LOCAL_REF
from roundtable_bot.log.topics import file_of
from roundtable_bot.pulls.commands import commands_in
from roundtable_bot.pulls.host import Account, Comment
from roundtable_bot.reviews import replies
from roundtable_bot.reviews.report import report_of
from roundtable_bot.seats.reply import find_object
from tests.support.panel import Panel
from tests.support.repos import Repo, scrubbed_environment

TOPIC = "branch-work"


def reviewed_sample(folder):
    """A real change, and the lines that its review logged, without their chain."""
    repo, panel = (
        Repo.create(folder / "repo", scrubbed_environment(folder)),
        Panel(folder / "panel"),
    )
    panel.flags("TTL = 0", by=["r1"])
    repo.commit({".roundtable/config.yml": panel.config(), "a.py": "x = 1\ny = 2\n"})
    repo.branch("work", {"a.py": "x = 1\nTTL = 0\ny = 3"})
    assert repo.review()["exit"] == 1
    repo.run("dismiss", "F1", "--reason", "It is meant so.")
    events = map(json.loads, repo.git("show", f"{LOCAL_REF}:{file_of(TOPIC)}").split("\n"))
    bare = [{key: event[key] for key in ("v", "at", "type", "data")} for event in events]
    repository = Repository.discover(repo.path)
    return read_change(repository, *map(repository.resolve, ("main", "work"))), bare


def check_diff(patch, limit=300):
    """It is refused, or it survives printing, numbering and cutting with every changed line."""
    raw = patch.encode(errors="replace")
    assert filenames.encode(filenames.decode(raw)) == raw
    try:
        header, parsed = hunks.parse(patch)
    except hunks.BadPatch:
        return
    printed = [*map(str, parsed)]
    again = hunks.parse(header + "".join(printed))
    assert (again[0], [*map(str, again[1])]) == (header, printed)
    assert pieces.with_line_numbers(patch).count("\n") >= patch.count("\n")
    # Git numbers lines from 1, and only its patches are cut.
    if all(h.span.old_start and h.span.new_start and h.span.new_start < 10**9 for h in parsed):
        file = FileChange("a", "a", "modified", "text", patch, "", (), frozenset())
        cut = [
            hunk
            for piece in pieces.split_patch(file, limit)
            for hunk in hunks.parse(piece.patch)[1]
        ]
        if max(map(len, patch.split("\n"))) < 300:
            assert _changed(cut) == _changed(parsed)
        else:
            assert {at for at, _ in _changed(cut)} == {at for at, _ in _changed(parsed)}


def _changed(parsed):
    return [(at, line) for hunk in parsed for at, line in hunk.numbered() if line[0] in "+-"]


def check_command(text):
    """Each command starts a line and has an id of its own. Quoted or fenced, there is none."""
    lines = re.split(r"\r\n?|\n", text.lstrip("\ufeff"))
    orders = _orders(text)
    assert len({order.id for order in orders}) == len(orders)
    for order in orders:
        line = lines[int(order.id.rpartition("-")[2]) - 1]
        assert line.lstrip(" ").casefold().startswith("/roundtable")
        assert all(re.fullmatch(r"F\d+", name) for name in order.findings_and_rest()[0])
        with suppress(Refused):
            order.check_spelling()
    assert not _orders("\n".join(f"> {line}" for line in lines))
    assert not _orders("`" * (text.count("`") + 3) + "\n" + text)


def _orders(text):
    return commands_in(Comment(1, Account("maintainer", False), text, "", "", False, None))


def check_reply(text, change):
    """It is refused with a reason, or none of its findings is dropped and the log can hold it."""
    for key in ("findings", "votes", "summary"):
        try:
            reply = find_object(text, [key])
            event = _read_reply(reply, key, change)
        except ValueError as reason:
            assert str(reason)
            continue
        if event:
            start = ChainEnd.start(TOPIC)
            assert decode(encode(event, 0, start, str), start, "here").event == event


def _read_reply(reply, key, change):
    if key == "summary":
        replies.MergeReply.read(reply)
        return None
    if key == "votes":
        votes = replies.read_votes(reply, {"F1": 1, "F2": 1})
        assert sorted(vote.finding for vote in votes) == ["F1", "F2"]
        return VotesCast("r1", votes)
    reports = replies.read_findings(reply, "r1", change)
    assert len(reports) == len(reply["findings"])
    assessments = tuple(Assessment(each.id, each.state) for each in replies.read_criteria(reply, 2))
    return PatchesRead("review", "r1", (), tuple(reports), assessments)


def check_log(content):
    """It is refused as damaged, or it replays to a state that can be reported.

    It is tried again with good hashes, which no fuzzer would find by itself. Returns the verdict.
    """
    verdict = None
    for stored in (content, _sealed(content)):
        with suppress(LogError):
            state = Journal(_OneFile(stored), TOPIC).refresh()
            next_turns(state)
            if state[Review].submission:
                verdict = json.loads(json.dumps(report_of(state).as_json()))["verdict"]
    return verdict


def _sealed(content):
    previous, lines = hashlib.sha256(TOPIC.encode()).hexdigest(), []
    for seq, line in enumerate(content.splitlines(), 1):
        body = b'%s,"seq":%d,"prev":"%s"' % (line[:-1], seq, previous.encode())
        previous = hashlib.sha256(body).hexdigest()
        lines.append(b'%s,"hash":"%s"}\n' % (body, previous.encode()))
    return b"".join(lines)


class _OneFile:
    """As much of a store as reading needs, and quicker than git."""

    def __init__(self, content):
        self._content, self.lock = content, threading.RLock()

    def sync(self):
        pass

    def checked_tip(self):
        return "tip"

    def read(self, tip, path):
        return self._content if path == file_of(TOPIC) else None
