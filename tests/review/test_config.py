import re

import pytest

from roundtable_bot.config.load import parse_config
from roundtable_bot.config.model import Config
from roundtable_bot.errors import UsageError
from roundtable_bot.render import render
from tests.support.model_server import ModelServer

SEATS = "seats:\n  - {name: a, command: [x]}\n  - {name: b, command: [x]}\n"
CLEAN = "quorum: all\nblock_on: low\nchecks: [ruff]\nlanguage: Français\n"
BOMB = "a: &a [x, x]\n" + "".join(
    f"{'a' * (n + 1)}: &{'a' * (n + 1)} [*{'a' * n}, *{'a' * n}]\n" for n in range(1, 40)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nqourum: 3\n", "line 2: unknown key `qourum`. Did you mean `quorum`?"),
        ("qourum = 3\n", "line 1: it should be a section of `key: value` lines"),
        (
            "seats:\n- command: [x]\n  ignore: [a]\n",
            "line 3: unknown key `ignore` under `seats`. It belongs at the top",
        ),
        ("focus: bugs\n", "It belongs under `seats`"),
        ("prove: {run: '{test}', setpu: a}\n", "Did you mean `setup`?"),
        ("prover: {model: codex, efort: low}\n", "Did you mean `effort`?"),
        ("dismiss: {by_autor: false}\n", "Did you mean `by_author`?"),
        ("quorum: 4\n", "line 1: `quorum`: a quorum of 4 cannot be met by 3 seats"),
        (SEATS + "quorum: 3\n", "line 4: `quorum`: a quorum of 3 cannot be met by 2 seats"),
        (SEATS.replace("name: b", "name: A"), "line 3: `seats`: two seats are named a"),
        ("quorum: 0\n", "use all, majority, any_one or a number"),
        ("quorum: true\n", "use all, majority, any_one or a number"),
        ("quorum: all\nQuorum: 1\n", "line 2: this is not valid YAML: `quorum` is given twice"),
        ("block_on: severe\n", "`block_on`: it should be 'low', 'medium', 'high' or 'critical'"),
        ("checks: [ruf]\n", "Did you mean ruff?"),
        (
            "checks:\n- serif: a\n",
            "line 2: unknown key `serif` under `checks`. Did you mean `sarif`",
        ),
        ("ignore: ['[z-a]']\n", "as you would in a .gitignore"),
        ("rules: [{paths: '!', rule: x}]\n", "as you would in a .gitignore"),
        ("quorum: !!bool x\n", "not valid YAML"),
        ("quorum: !!timestamp x\n", "not valid YAML"),
        ('checks: [{sarif: "a\\0"}]\n', "`checks.sarif`"),
        ("seats: []\n", "it should not be empty"),
        ("budget_usd: .nan\n", "`budget_usd`"),
        ("budget_usd: -1\n", "`budget_usd`"),
        ("timeout_seconds: yes\n", "`timeout_seconds`"),
        ("model: gpt-5\n", "did you mean `openai:gpt-5`"),
        ("phases: [implementation, planning]\n", "with planning first"),
        ("ignore:\n- *.lock\n", "Put quotes around a value that starts with *"),
        ("seats:\n\t- name: a\n", "line 2: this is not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []\n", "not valid YAML"),
        pytest.param(BOMB, "expands to more than", id="aliases"),
        pytest.param("#" * 300_000, "over 256 KB", id="size"),
    ],
)
def test_a_mistake_names_its_line_and_the_likely_fix(text, message):
    with pytest.raises(UsageError, match=re.escape(message)) as raised:
        parse_config(text.encode(), "config.yml")
    assert str(raised.value).startswith("config.yml, line ")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        f"---\n# Ours\n{CLEAN}ignore:\nseats:\n".encode(),
        "Quorum: ALL\nBLOCK_ON: Low\nchecks: Ruff\nlanguage: Français".encode(),
    ],
)
def test_a_file_as_people_save_it(data):
    assert parse_config(data, "x").fingerprint == parse_config(CLEAN.encode(), "x").fingerprint


def test_a_wrong_config_stops_before_any_call(start, panel):
    done = start({"a.py": "x = 1\n"}, qourum=3).run("local")
    assert (done.returncode, done.stdout, panel.calls()) == (2, "", [])
    assert ".roundtable/config.yml, line" in done.stderr


def test_raising_the_budget_voids_no_verdict_but_a_new_focus_does(start, panel, tmp_path):
    repo, config = start({"a.py": "x = 1\n"}), tmp_path / "config.yml"
    for settings, calls in (
        ({}, 3),
        ({"budget_usd": 9, "timeout_seconds": 99}, 0),
        ({"seats": [panel.seat(name, focus="Tests") for name in panel.names]}, 3),
    ):
        config.write_text(panel.config(**settings))
        assert repo.review("--config", config)["exit"] == 0
        assert len(panel.new_calls()) == calls


def test_every_example_in_the_written_config_is_valid():
    text = render("config.yml", panel="")
    keys = "|".join(Config.model_fields)
    uncommented = re.sub(rf"(?m)^# (?=({keys}):|  )", "", text)
    assert len(parse_config(uncommented.encode(), "x").seats) == 3


def test_init_writes_a_config_once(repo):
    assert repo.run("init").returncode == 0
    assert "from the base branch" in repo.run("local").stderr
    repo.write({".roundtable/config.yml": "quorum: all\n"})
    assert "left as it is" in repo.run("init").stdout
    assert (repo.path / ".roundtable/config.yml").read_text() == "quorum: all\n"


def test_init_seats_two_reviewers_and_a_config_without_the_key_keeps_three(repo):
    def seated(*arguments):
        listed = repo.run("doctor", *arguments).stdout
        return [name for name in ("correctness", "security", "design") if f"{name} (" in listed]

    assert repo.run("init").returncode == 0
    written = repo.path / ".roundtable/config.yml"
    written.write_text(written.read_text() + "model: codex\n")
    assert seated("--config", str(written)) == ["correctness", "security"]
    written.write_text("model: codex\nquorum: 3\n")
    assert seated("--config", str(written)) == ["correctness", "security", "design"]
    written.write_text("panel_size: 2\nquorum: 3\n")
    assert "cannot be met by 2 seats" in repo.run("doctor", "--config", str(written)).stderr


def test_with_several_keys_init_offers_a_panel_that_mixes_vendors(repo):
    def seated():
        return parse_config((repo.path / ".roundtable/config.yml").read_bytes(), "x").seats

    keys = {"ANTHROPIC_API_KEY": "first-key", "OPENROUTER_API_KEY": "router-key"}
    assert "two vendors" in repo.run("init", "--mixed", env=keys).stderr
    keys["GEMINI_API_KEY"] = "second-key"
    assert "init --mixed --force" in repo.run("init", env=keys).stdout
    assert seated() is None
    assert repo.run("init", "--mixed", "--force", env=keys).returncode == 0
    assert [seat.model.split(":")[0] for seat in seated()] == ["anthropic", "gemini", "anthropic"]
    assert all(seat.focus for seat in seated())


def test_doctor_says_which_seats_can_run(repo):
    assert (repo.run("doctor").returncode, "To seat a model" in repo.run("doctor").stdout) == (
        3,
        True,
    )
    with ModelServer(lambda call: {}, key="another-key") as server:
        rejected = repo.run("doctor", env={**server.environ, "ANTHROPIC_API_KEY": "wrong-key"})
        ready = repo.run("doctor", env={**server.environ, "ANTHROPIC_API_KEY": "another-key"})
    assert (rejected.returncode, "rejected the key" in rejected.stdout) == (3, True)
    assert (ready.returncode, ready.stdout.count("did not reject the key")) == (0, 5)
    assert "ready" not in ready.stdout and not server.calls
    repo.commit({".roundtable/config.yml": "seats: [{name: cli, model: codex}]\n"})
    assert "cli (codex): cannot run. The `codex` CLI is not on PATH" in repo.run("doctor").stdout


@pytest.mark.parametrize(
    "links",
    [
        {".roundtable": None},
        {".roundtable": "../shared"},
        {".roundtable": "shared/panel", "shared": None},
        {".roundtable/config.yml": "../shared/panel.yml", "shared": None},
        {".roundtable/config.yml": "moved.yml"},
    ],
)
def test_a_config_behind_a_submodule_or_a_broken_link_is_not_taken_for_none(repo, links):
    for path, target in links.items():
        blob = target and repo.git("hash-object", "-w", "--stdin", stdin=target)
        mode = "120000" if target else "160000"
        repo.git("update-index", "--add", "--cacheinfo", mode, blob or repo.head(), path)
    repo.git("commit", "-q", "-m", "Share the config")
    repo.branch("work", {"a.py": "x = 1\n"})
    done = repo.run("local")
    assert done.returncode == 2 and "The config cannot be read" in done.stderr


def test_a_change_that_breaks_the_link_to_the_config_is_blocked(repo, panel):
    repo.write({"shared/panel.yml": panel.config()})
    (repo.path / ".roundtable").mkdir(exist_ok=True)
    (repo.path / ".roundtable/config.yml").symlink_to("../shared/panel.yml")
    repo.commit({})
    repo.branch("work", {"shared/panel.yml": None})
    (finding,) = repo.review()["findings"]
    assert (finding["title"], finding["status"]) == ("The config cannot be read", "confirmed")
