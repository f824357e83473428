"""A SARIF file counts only for the pull request's head."""

from tests.checks.test_scanned_commit import ERROR, scan
from tests.support.hosts.scenes import configure, open_unseen, summary


def test_no_scan_of_another_commit_turns_a_pull_request_green(host, panel, tmp_path):
    configure(host, panel, checks=[{"sarif": "out.sarif"}])
    host.commit({"a.c": "a\n"})
    pr = open_unseen(host, {"a.c": "b\n"})
    host.commit({"later.c": "a\n"})
    clone = host.clone(tmp_path / "workspace")
    head = clone.git("rev-parse", f"origin/{pr.branch}")
    host.workspace = clone.path

    def state_after(command):
        pr.comment(f"/roundtable {command}", by="maintainer")
        return pr.status().state

    clone.git("checkout", "--detach")
    clone.git("merge", "-m", "What actions/checkout gives by default", head)
    scan(clone)
    assert state_after("review") == "error"
    assert "not the default branch or a merge commit" in summary(pr)

    clone.git("checkout", head)
    scan(clone, [ERROR])
    assert state_after("review") == "failure"

    clone.git("checkout", "main")
    scan(clone)
    assert state_after("status") == "failure"

    # As another job would hand it over.
    scan(clone, revision=head)
    assert state_after("review") == "success"
    clone.write({"out.sarif": None})
    assert state_after("status") == "success"
