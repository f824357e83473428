"""Logs that a release stored must open in every later one. Never edit the samples."""

import json
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

from roundtable_bot import core
from roundtable_bot.core.state import FORMAT, Event
from roundtable_bot.log.codec import MODULE_OF, event_type
from roundtable_bot.log.store import LOCAL_REF
from roundtable_bot.log.topics import file_of

HERE = Path(__file__).parent


def samples(version):
    return {file.stem: file.read_text() for file in (HERE / f"format-{version}").glob("*.jsonl")}


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_frozen_log_opens_whole_with_the_same_verdicts(repo, version):
    stored = samples(version)
    repo.git("checkout", "-q", "--orphan", "log")
    files = {file_of(topic): text for topic, text in stored.items()}
    repo.git("update-ref", LOCAL_REF, repo.commit({**files, "README.md": None}))

    verified = repo.run("verify")
    assert verified.returncode == 0, verified.stdout + verified.stderr
    listed = json.loads(repo.run("log", "--format", "json").stdout)
    expected = json.loads((HERE / f"format-{version}/verdicts.json").read_text())
    assert {row["topic"]: row["verdict"] for row in listed} == expected
    for topic, text in stored.items():
        assert repo.run("log", topic, "--format", "jsonl").stdout == text


def test_every_event_is_in_a_sample():
    lines = [line for text in samples(FORMAT).values() for line in text.splitlines()]
    assert {json.loads(line)["type"] for line in lines} == set(MODULE_OF)


def test_every_event_class_is_in_the_table():
    for module in pkgutil.walk_packages(core.__path__, f"{core.__name__}."):
        for name, found in vars(import_module(module.name)).items():
            if isinstance(found, type) and issubclass(found, Event) and not found.__subclasses__():
                assert event_type(name) is found
