import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.change.commits import commit_files
from roundtable_bot.change.repository import Repository
from roundtable_bot.core.engine import CommandHandled, HandledCommands, Once
from roundtable_bot.core.review.people import Dismiss
from roundtable_bot.errors import LogError, Refused
from roundtable_bot.log.codec import ChainEnd, decode, encode
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import LOCAL_REF, Store
from roundtable_bot.log.topics import file_of, topic_id, topic_in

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


def test_eight_writers_lose_and_double_nothing(repo, store):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, f"t{n % 2}", str(n)], cwd=repo.path)
        for n in range(8)
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    for topic in store.topics():
        state = Journal(store, topic).refresh()
        assert (state.events, len(state[HandledCommands].ids)) == (50, 50)
    assert store.topics() != []


def test_a_long_topic_goes_on_in_more_files(store):
    journal, reader = Journal(store, "long"), Journal(store, "long")
    for number in range(8):
        journal.submit(Once(str(number) * 100_000))
        assert reader.refresh() == journal.state
    assert len(store.paths(store.tip())) == 3
    assert (store.topics(), Journal(store, "long").refresh().events) == (["long"], 8)


def test_a_refused_command_stores_nothing_of_its_batch(store):
    journal = Journal(store, "topic")
    with pytest.raises(Refused):
        journal.submit(Once("first"), Dismiss("F1", "someone", "why"))
    assert (store.tip(), journal.refresh().events) == (None, 0)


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


def test_a_lost_object_is_not_an_empty_log(start, store):
    repo = start({"a.txt": "a\n"})
    repo.review()
    blob = repo.git("rev-parse", f"{LOCAL_REF}:{file_of('branch-work')}")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    done = repo.run("local")
    assert (done.returncode, "git fsck" in done.stderr) == (3, True)


@given(st.text(), st.text())
def test_any_two_names_get_two_safe_topics(one, other):
    assert topic_in(file_of(topic_id("branch", one))) == topic_id("branch", one)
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
