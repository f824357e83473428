import json

import pytest


@pytest.mark.forked
@pytest.mark.parametrize(
    "started", ["forked", pytest.param("cold", marks=[pytest.mark.cold, pytest.mark.stress])]
)
def test_a_bug_blocks_and_its_fix_opens_the_gate(start, panel, started):
    panel.flags("TTL = 0")
    repo = start({"auth.py": "TTL = 0\n", "other.py": "x = 1\n"})

    first = repo.review()
    assert (first["exit"], first["verdict"], first["rounds"]) == (1, "changes_requested", 1)
    assert first["reasons"] == ["F1 is confirmed: TTL = 0"]
    assert first["topic"] == "branch-work"
    assert first["quorum"] == {"policy": "majority", "needed": 2, "approvals": 0, "seats": 3}
    assert [(f["id"], f["path"], f["line"]) for f in first["findings"]] == [("F1", "auth.py", 1)]
    assert len(panel.new_calls()) == 3

    assert repo.review()["findings"] == first["findings"]
    assert panel.new_calls() == []

    repo.commit({"auth.py": "TTL = 3600\n"})
    second = repo.review()
    assert (second["exit"], second["findings"][0]["status"]) == (0, "fixed")
    reread = [[file["path"] for file in call["files"]] for call in panel.new_calls("review")]
    assert reread == [["auth.py"]] * 3

    events = repo.run("log", "branch-work", "--format", "jsonl").stdout.splitlines()
    assert {json.loads(line)["v"] for line in events} == {2}
    assert repo.git("status", "--porcelain") == ""
