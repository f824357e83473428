from pathlib import Path

import pytest
import yaml

from roundtable_bot.errors import UsageError
from tests.support.act import write_workflows

TOP = Path(__file__).parents[2]
MATRIX = ".github/workflows/review-matrix.yml"


def panel(top):
    return yaml.safe_load((top / ".github/workflows/roundtable.yml").read_text())["jobs"]["panel"]


def test_the_plain_workflow_becomes_a_call_with_the_same_guards(tmp_path):
    write_workflows(tmp_path, action="me/bot@v1", force=False)
    plain = panel(tmp_path)
    write_workflows(tmp_path, action=None, force=False, matrix=True)
    calling = panel(tmp_path)
    assert calling["uses"] == f"./{MATRIX}" and "steps" not in calling
    assert all(calling[key] == plain[key] for key in ("if", "concurrency", "permissions"))
    assert (tmp_path / MATRIX).read_text().count("uses: me/bot@v1\n") == 3


def test_an_upgrade_keeps_the_matrix_and_an_edited_copy(tmp_path):
    write_workflows(tmp_path, action="me/bot@v1", force=False, matrix=True)
    write_workflows(tmp_path, action="me/bot@v2", force=False)
    text = (tmp_path / MATRIX).read_text()
    assert text.count("uses: me/bot@v2\n") == 3 and "uses" in panel(tmp_path)
    (tmp_path / MATRIX).write_text(text.replace("180", "90"))
    with pytest.raises(UsageError, match=r"your own .*review-matrix\.yml"):
        write_workflows(tmp_path, action="me/bot@v3", force=False)


def test_the_workflow_that_others_call_is_the_one_that_we_hand_out(tmp_path):
    write_workflows(tmp_path, action="me/bot@v1", force=False, matrix=True)
    handed_out = (tmp_path / MATRIX).read_text().replace("me/bot@v1", "$/.")
    ours = yaml.safe_load((TOP / MATRIX).read_text())
    # Older callers do not grant this, and GitHub refuses a call that asks for more than it gets.
    assert ours == yaml.safe_load(handed_out.replace("checks: read ", ""))
    action = yaml.safe_load((TOP / "action.yml").read_text())
    for job in ours["jobs"].values():
        assert job["steps"][0]["with"].keys() <= action["inputs"].keys()
        assert job.get("outputs", {}).keys() <= action["outputs"].keys()
