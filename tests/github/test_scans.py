"""A SARIF file counts only for the pull request's head."""

from tests.checks.test_scanned_commit import ERROR, scan
from tests.support.github.matrix import MatrixRun
from tests.support.hosts.scenes import configure, open_unseen, summary


def test_no_scan_of_another_commit_turns_a_pull_request_green(github, panel, tmp_path):
    configure(github, panel, checks=[{"sarif": "out.sarif"}])
    github.commit({"a.c": "a\n"})
    pr = open_unseen(github, {"a.c": "b\n"})
    github.commit({"later.c": "a\n"})
    clone = github.clone(tmp_path / "workspace")
    head = clone.git("rev-parse", f"origin/{pr.branch}")
    github.runner = lambda event: event.deliver({"GITHUB_WORKSPACE": clone.path})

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


def test_in_a_matrix_only_the_last_job_needs_the_scan(github, panel, tmp_path):
    panel.names = ["r1"]
    configure(github, panel, checks=[{"sarif": "out.sarif"}], batch_chars=1_000, parallel=1)
    with github.held() as events:
        pr = github.open_pr(dict.fromkeys(("a.c", "b.c"), "x" * 700 + "\n"))
    run = MatrixRun(events[-1], 2)
    run.submit()
    assert len(run.shares()) == 2

    clone = github.clone(tmp_path / "workspace")
    clone.git("checkout", pr.branch)
    scan(clone, [ERROR])
    run.event.deliver(
        {
            "ROUNDTABLE_STAGE": "gate",
            "ROUNDTABLE_HANDOVER": run.handover,
            "GITHUB_WORKSPACE": clone.path,
        }
    )
    assert pr.status().state == "failure"
    assert len(panel.calls()) == 2
