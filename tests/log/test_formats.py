"""Logs that a release stored must open in every later one. Never edit the samples."""

import json
import pkgutil
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from roundtable_bot import core
from roundtable_bot.core.state import FORMAT, Event
from roundtable_bot.log.codec import MODULE_OF, ChainEnd, decode, event_type
from roundtable_bot.log.store import LOCAL_REF
from roundtable_bot.log.topics import Position, file_of

HERE = Path(__file__).parent
# Since format 2, `Summarized` holds the summary.
ONLY_IN_FORMAT_1 = {("Moderated", "summary")}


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


def fields_of(annotation):
    """Each class and field that a value of this type can hold, at any depth."""
    if is_dataclass(annotation):
        hints = get_type_hints(annotation)
        for field in fields(annotation):
            yield annotation.__name__, field.name
            yield from fields_of(hints[field.name])
    for inner in get_args(annotation):
        yield from fields_of(inner)


def fields_set_in(value, stored):
    """Those that are neither empty nor the default, which an absent field would give too."""
    if isinstance(stored, list):
        for pair in zip(value, stored, strict=True):
            yield from fields_set_in(*pair)
    elif isinstance(stored, dict):
        defaults = {field.name: field.default for field in fields(value)}
        assert set(stored) <= set(defaults), f"{type(value).__name__} has lost a stored field"
        for name, inner in stored.items():
            if (item := getattr(value, name)) not in (defaults[name], None, "", ()):
                yield type(value).__name__, name
                yield from fields_set_in(item, inner)


def sampled(version):
    """The types of event in a format's sample, and the fields that it sets."""
    events, data = [], []
    for topic, text in samples(version).items():
        end = ChainEnd.start(topic)
        for number, stored in enumerate(text.encode().splitlines(), 1):
            line = decode(stored, end, Position(1, number, topic))
            end = line.end
            events.append(line.event)
            data.append(json.loads(stored)["data"])
    return {type(event).__name__ for event in events}, set(fields_set_in(events, data))


def test_every_event_and_field_is_in_a_sample():
    events, fields_set = sampled(FORMAT)
    assert events == set(MODULE_OF)
    declared = {field for name in MODULE_OF for field in fields_of(event_type(name))}
    assert declared - fields_set == ONLY_IN_FORMAT_1
    assert sampled(1)[1] >= ONLY_IN_FORMAT_1


def test_every_event_class_is_in_the_table():
    for module in pkgutil.walk_packages(core.__path__, f"{core.__name__}."):
        for name, found in vars(import_module(module.name)).items():
            if isinstance(found, type) and issubclass(found, Event) and not found.__subclasses__():
                assert event_type(name) is found
