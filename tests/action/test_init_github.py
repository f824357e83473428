import json

import pytest
import yaml

from roundtable_bot.errors import UsageError
from tests.support.act import write_workflows

COMMIT = "0123456789" * 4


@pytest.fixture
def workflow(tmp_path):
    return tmp_path / ".github/workflows/roundtable.yml"


@pytest.fixture
def init(tmp_path):
    return lambda action=None, force=False: write_workflows(tmp_path, action=action, force=force)


def panel(workflow):
    return yaml.safe_load(workflow.read_text())["jobs"]["panel"]


def uses(workflow):
    (step,) = panel(workflow)["steps"]
    return step["uses"]


def test_it_writes_the_workflows_and_says_what_is_left_to_do(init, workflow):
    text = init("me/bot@v1")

    assert uses(workflow) == "me/bot@v1"
    for step in ("ANTHROPIC_API_KEY", "roundtable/quorum", "roundtable/log", "me/bot@v1"):
        assert step in text
    main, relay = (
        yaml.safe_load(workflow.with_name(name).read_text())
        for name in ("roundtable.yml", "roundtable-relay.yml")
    )
    triggers = main[True]  # YAML 1.1 reads the key `on` as true.
    assert triggers["workflow_run"]["workflows"] == [relay["name"]]
    for event in ("pull_request", "pull_request_review", "pull_request_review_comment"):
        assert triggers[event] == relay[True][event]
    assert {"ready_for_review", "edited", "closed"} <= set(triggers["pull_request"]["types"])
    assert main["permissions"] == relay["permissions"] == {}
    writes = dict.fromkeys(["contents", "issues", "pull-requests", "statuses"], "write")
    assert panel(workflow)["permissions"] == {"actions": "read", "checks": "read", **writes}
    assert "concurrency" not in main and not panel(workflow)["concurrency"]["cancel-in-progress"]


def test_the_placeholder_is_announced_and_a_second_run_fills_it_in(init, workflow):
    assert "cannot run yet" in init()
    assert uses(workflow) == "OWNER/REPO@REF"
    assert "cannot run yet" not in init("me/bot@v1")
    init(force=True)
    assert uses(workflow) == "me/bot@v1"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/me/bot", f"me/bot@{COMMIT}"),
        ("ssh://git@github.com/me/bot.js.git", f"me/bot.js@{COMMIT}"),
        ("https://user:secret@GitHub.com/me/bot.git/", f"me/bot@{COMMIT}"),
        ("https://github.com.example.test/me/bot", "OWNER/REPO@REF"),
        ("file:///github.com/me/bot", "OWNER/REPO@REF"),
    ],
)
def test_an_install_from_github_names_its_commit(
    init, workflow, tmp_path, monkeypatch, url, expected
):
    record = tmp_path / "site/roundtable_bot-1.0.dist-info/direct_url.json"
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT}}))
    monkeypatch.syspath_prepend(tmp_path / "site")
    init()
    assert uses(workflow) == expected


@pytest.mark.parametrize("suffix", [".yml", ".yaml"])
def test_an_edited_workflow_is_replaced_only_by_force(init, workflow, suffix):
    init("me/bot@v1")
    workflow.with_name("roundtable-relay.yml").unlink()
    workflow = workflow.rename(workflow.with_suffix(suffix))
    edited = workflow.read_text() + "          quorum: all\n"
    workflow.write_text(edited)

    with pytest.raises(UsageError, match=rf"roundtable\{suffix}.*--force"):
        init("me/bot@v2")
    assert [path.read_text() for path in workflow.parent.iterdir()] == [edited]

    init("me/bot@v2", force=True)
    assert uses(workflow) == "me/bot@v2" and len(list(workflow.parent.iterdir())) == 2


def test_a_file_saved_on_windows_is_not_an_edit(init, workflow):
    init("me/bot@v1")
    saved = b"\xef\xbb\xbf" + workflow.read_bytes().replace(b"\n", b"\r\n") + b"\r\n"
    workflow.write_bytes(saved)
    assert "Wrote" not in init()
    assert workflow.read_bytes() == saved


@pytest.mark.parametrize("action", ["", "me/bot", "bot@v1", "me/bot@v1\nrun: x", "https://x/a/b@c"])
def test_a_malformed_action_is_refused(init, workflow, action):
    with pytest.raises(UsageError, match="OWNER/REPO@REF"):
        init(action)
    assert not workflow.exists()


def test_a_folder_that_cannot_be_made_is_named(init, tmp_path):
    (tmp_path / ".github").touch()
    with pytest.raises(UsageError, match=r"\.github/workflows: Not a directory"):
        init()
