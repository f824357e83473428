import json
import os
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.change.commits import commit_files
from roundtable_bot.change.repository import Repository
from roundtable_bot.core.engine import CommandHandled, HandledCommands, Once
from roundtable_bot.core.ledger import Cause, Spend, TurnEnded
from roundtable_bot.core.review.people import ChangeMerged, Dismiss
from roundtable_bot.core.state import Command, Event, Task
from roundtable_bot.core.talk.protocol import Spoke, TalkMessage
from roundtable_bot.core.text import Name
from roundtable_bot.errors import LogError, Refused
from roundtable_bot.log.codec import ChainEnd, decode, encode
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import LOCAL_REF, Store
from roundtable_bot.log.topics import file_of, parse_path, topic_id

WRITER = """
import sys, pathlib
from roundtable_bot.core.engine import Once
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.local import local_store
journal = Journal(local_store(pathlib.Path.cwd()), sys.argv[1])
for n in range(10):
    journal.submit(Once(f"{sys.argv[2]}-{n}"), Once(f"shared-{n}"))
"""


@pytest.fixture
def store(repo):
    repository = Repository.discover(repo.path)
    yield Store(repository)
    repository.close()


@pytest.mark.stress
def test_eight_writers_lose_and_double_nothing(repo, store):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, f"t{n % 2}", str(n)], cwd=repo.path)
        for n in range(8)
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    for topic in ("t0", "t1"):
        state = Journal(store, topic).refresh()
        assert (state.events, len(state[HandledCommands].ids)) == (50, 50)


def test_writers_that_take_turns_on_stale_tips_lose_and_double_nothing(store):
    journals = [Journal(Store(store.repository), topic) for topic in ("t0", "t0", "t1")]

    def clock():
        # Between the first journal's read and its write, the others append.
        journals[0].clock = lambda: 0
        for other in journals[1:]:
            other.submit(Once("shared"))
        return 0

    journals[0].clock = clock
    assert journals[0].submit(Once("own"), Once("shared")) == [CommandHandled("own")]
    assert [journal.read().events for journal in journals] == [2, 2, 1]


def test_a_long_topic_goes_on_in_more_files(store):
    journal, reader = Journal(store, "long"), Journal(store, "long")
    for number in range(8):
        journal.submit(Once(str(number) * 100_000))
        assert reader.refresh() == journal.state
    assert len(store.list_files(store.tip())) == 3
    assert Journal(store, "long").refresh().events == 8


def test_a_refused_command_stores_nothing_of_its_batch(store):
    journal = Journal(store, "topic")
    with pytest.raises(Refused):
        journal.submit(Once("first"), Dismiss("F1", "someone", "why"))
    assert (store.tip(), journal.refresh().events) == (None, 0)


def test_an_event_that_verify_would_reject_is_not_written(store):
    class Forge(Command):
        def decide(self, state, now):
            return [ChangeMerged("someone", "commit", bypass=None)]

    journal = Journal(store, "topic")
    with pytest.raises(Refused, match="hides that a merge went past the gate"):
        journal.submit(Once("first"), Forge())
    assert (store.tip(), journal.read().events) == (None, 0)


def test_a_replay_accepts_what_only_verify_rejects(store):
    line = encode(ChangeMerged("someone", "commit"), 0, ChainEnd.start("topic"), str)
    store.write(None, file_of("topic"), line + b"\n", "Merge\n")
    assert Journal(store, "topic").submit(Once("next"))


def test_appends_share_one_git_process_that_leaves_nothing_behind(store, monkeypatch):
    started, start = [], store.repository.start
    monkeypatch.setattr(store.repository, "start", lambda *a: started.append(a) or start(*a))
    journal = Journal(Store(store.repository), "topic")
    for name in "abc":
        journal.submit(Once(name))
    writers = [command for command in started if "fast-import" in command]
    assert (len(writers), Journal(store, "topic").read().events) == (1, 3)
    del journal
    assert list((store.repository.git_dir / "objects/pack").glob("tmp*")) == []


def test_a_writer_goes_on_after_its_commits_were_deleted_and_pruned(repo, store):
    journal = Journal(store, "topic", clock=lambda: 0)
    journal.submit(Once("a"))
    repo.git("update-ref", "-d", LOCAL_REF)
    repo.git("prune")
    assert journal.submit(Once("a"))
    repo.git("fsck", "--strict")


def test_a_writer_goes_on_after_git_gc(repo, store):
    journal = Journal(store, "topic")
    for name in "abc":
        journal.submit(Once(name))
        repo.git("gc", "--quiet", "--prune=now")
    repo.git("fsck", "--strict")
    assert Journal(store, "topic").read().events == 3


def test_a_write_on_an_old_tip_changes_nothing(store):
    first = store.write(None, "a", b"1", "One\n")
    second = Store(store.repository).write(first, "a", b"2", "Two\n")
    assert (store.write(first, "a", b"3", "Three\n"), store.tip()) == (None, second)


def test_a_lock_left_by_a_killed_run_is_broken(store):
    journal = Journal(store, "topic")
    journal.submit(Once("a"))
    lock = store.repository.git_dir / f"{LOCAL_REF}.lock"
    lock.touch()
    os.utime(lock, (0, 0))
    assert journal.submit(Once("b"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.replace(b"r2", b"r9", 1), ":1 does not match its hash"),
        (lambda data: data.split(b"\n", 1)[1], ":1 does not follow"),
        (lambda data: data[:-9], "is cut off"),
        (lambda data: b"", "is cut off"),
        (lambda data: data + b'{"v":99}\n', "Upgrade roundtable-bot"),
        (lambda data: b"<<<<<<< ours\n" + data, ":1 is not an event"),
    ],
)
def test_a_damaged_log_stops_the_gate(start, store, panel, damage, message):
    repo, path = start({"a.txt": "a\n"}), file_of("branch-work")
    assert repo.review()["exit"] == 0
    files = {path: damage(store.read(store.tip(), path))}
    repo.git("update-ref", LOCAL_REF, commit_files(store.repository, store.tip(), files, "Damage"))
    done = repo.run("local")
    assert (done.returncode, done.stdout, len(panel.calls())) == (3, "", 3)
    assert path in done.stderr
    assert message in done.stderr


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("lost", [None, "", ".roundtable", file_of("long"), file_of("long", 2)])
def test_a_lost_object_is_not_an_empty_or_shorter_log(repo, store, lost, packed):
    journal = Journal(store, "long")
    for name in "ab":
        journal.submit(Once(name * 300_000))
    name = repo.git("rev-parse", LOCAL_REF if lost is None else f"{LOCAL_REF}:{lost}")
    if packed:
        repo.git("pack-refs", "--all")
    (repo.path / ".git/objects" / name[:2] / name[2:]).unlink()
    with closing(Repository.discover(repo.path)) as fresh, pytest.raises(LogError, match="fsck"):
        Journal(Store(fresh), "long").read()


def test_text_is_masked_by_its_type_and_not_by_its_fields_name():
    class Example(Event):
        name: str
        paths: tuple[str, ...]
        who: Name | None
        ids: tuple[Name, ...]

    line = encode(Example("a", ("b",), "c", ("d",)), 0, ChainEnd.start("topic"), str.upper)
    assert json.loads(line)["data"] == {"name": "A", "paths": ["B"], "who": "c", "ids": ["d"]}


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("Interrupted.", Cause.INTERRUPTED),
        ("It timed out after 4 seconds. Run again.", Cause.TIMED_OUT),
        ("The reply of m was of no use, twice: it was empty.", Cause.EMPTY_REPLY),
        ("It failed.", None),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_only_format_1_has_a_failures_cause_in_its_wording(error, cause, version, monkeypatch):
    monkeypatch.setattr("roundtable_bot.log.codec.FORMAT", version)
    start, cause = ChainEnd.start("topic"), cause if version == 1 else None
    ended = encode(TurnEnded("t", Task.SPEAK, "a", "m", Spend(), error), 0, start, str)
    spoke = encode(Spoke(TalkMessage("a", "seat", 1, error=error)), 0, start, str)
    assert b"cause" not in ended + spoke
    assert decode(ended, start, "here").event.cause == cause
    assert decode(spoke, start, "here").event.message.cause == cause


@given(st.text(), st.text())
def test_any_two_names_get_two_safe_topics(one, other):
    assert parse_path(file_of(topic_id("branch", one))) == (topic_id("branch", one), 1)
    assert (topic_id("branch", one) == topic_id("branch", other)) == (one == other)


@given(st.text(), st.data())
def test_a_line_is_one_line_and_any_edit_is_refused(text, data):
    start = ChainEnd.start("topic")
    line = encode(CommandHandled(text), 1.5, start, str)
    assert len(line.decode().splitlines()) == 1
    assert decode(line, start, "here").event == CommandHandled(text)
    at = data.draw(st.integers(0, len(line) - 1))
    edit = data.draw(st.binary(max_size=3).filter(lambda new: new[:1] != line[at : at + 1]))
    with pytest.raises(LogError):
        decode(line[:at] + edit + line[at + 1 :], start, "here")


def test_a_lone_surrogate_is_stored_as_a_question_mark():
    start = ChainEnd.start("t")
    line = encode(ChangeMerged("é\udc80", "abc"), 0, start, str)
    assert decode(line, start, None).event == ChangeMerged("é?", "abc")
