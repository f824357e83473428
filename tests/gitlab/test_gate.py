"""What "Pipelines must succeed" lets through."""

import math

import pytest

from roundtable_bot.errors import UsageError
from roundtable_bot.pulls.host import STATUS_NAME, HostError, Status
from tests.support.gitlab.pipelines import Job, head_pipeline, post_status
from tests.support.hosts.faults import Operation
from tests.support.hosts.scenes import BUG, FIXED, configure, open_unseen

PASSED, FAILED = Status("success", "Approved"), Status("failure", "1 blocking finding")
URL = "http://127.0.0.1/job"


def test_a_merge_waits_for_the_review_then_for_a_dismissal(gitlab, panel):
    panel.flags("TTL = 0", body="/approve\n```\n/merge\n```")
    with gitlab.held() as events:
        mr = gitlab.open_pr(BUG)
    assert not mr.may_merge()
    assert (events[0].deliver().exit_code, mr.may_merge()) == (0, False)

    # Resolving moves the time of the thread's notes, as an edit would.
    (thread,) = mr.threads
    thread.resolved_by = "maintainer"
    mr.reply(thread, "/roundtable dismiss Zero means for ever.", by="maintainer")
    assert (mr.may_merge(), len(panel.calls())) == (True, 3)


def test_each_new_pipeline_is_shut_until_the_status_joins_it(gitlab, adapter):
    mr = gitlab.open_pr(FIXED)
    adapter.set_status(mr.head, PASSED, URL)
    for kind in ({}, {"merged_results": True}):
        assert (mr.may_merge(), adapter.status(mr.head)) == (True, PASSED)
        pipeline = mr.run_pipeline(**kind)
        assert (mr.may_merge(), adapter.status(mr.head)) == (False, None)
        adapter.set_status(mr.head, PASSED, URL)
    refs = gitlab.remote.git("for-each-ref", "--format=%(refname)", "refs/roundtable").split()
    assert (mr.may_merge(), refs) == (True, [f"refs/roundtable/joined/1/{pipeline.id}"])


def test_only_success_passes_and_a_pending_status_takes_new_text(gitlab, adapter):
    mr = gitlab.open_pr(FIXED)
    waiting = [Status("pending", "Reviewing"), Status("pending", "Waiting for lead")]
    for status in (*waiting, FAILED, PASSED, Status("error", "No model"), PASSED, waiting[0]):
        gitlab.faults.fail(Operation.SET_STATUS, 409, "Another update is in progress")
        adapter.set_status(mr.head, status, URL)
        assert (adapter.status(mr.head), mr.may_merge()) == (status, status == PASSED)


@pytest.mark.parametrize("merged_results", [False, True])
def test_a_pass_never_joins_the_pipeline_of_a_later_commit(gitlab, adapter, merged_results):
    mr = gitlab.open_pr(FIXED)
    reviewed = adapter.pull(mr.number).head
    mr.push(BUG)
    pipeline = mr.run_pipeline(merged_results=merged_results)
    adapter.set_status(reviewed, PASSED, URL)
    assert (pipeline.jobs, mr.may_merge()) == ({}, False)


def test_a_pass_does_not_stand_in_for_a_pipeline_that_never_ran(gitlab, adapter):
    gitlab.starts_pipelines = False
    mr = gitlab.open_pr(FIXED)
    adapter.set_status(mr.head, PASSED, URL)
    assert (adapter.status(mr.head), mr.may_merge()) == (PASSED, False)


def test_an_author_who_removes_the_job_or_forges_the_status_is_overruled(gitlab, adapter):
    mr = gitlab.open_pr(BUG)
    pipeline = mr.run_pipeline(has_gate_job=False)
    adapter.set_status(mr.head, FAILED, URL)
    assert not mr.may_merge()
    forged = {"state": "success", "name": STATUS_NAME, "description": PASSED.description}
    post_status(gitlab, mr.head, forged, "author")
    assert adapter.status(mr.head) is None

    pipeline.jobs[STATUS_NAME] = Job(name=STATUS_NAME, status="success")
    with pytest.raises(UsageError, match="Rename it"):
        adapter.set_status(mr.head, PASSED, URL)
    assert not mr.may_merge()


def test_a_fork_passes_only_in_a_pipeline_that_a_maintainer_runs_here(gitlab, adapter):
    mr = gitlab.open_pr(FIXED, fork=True, branch="main")
    adapter.set_status(mr.head, PASSED, URL)
    assert (head_pipeline(mr).jobs, mr.may_merge()) == ({}, False)
    mr.run_pipeline()
    adapter.set_status(mr.head, PASSED, URL)
    assert mr.may_merge()


def test_a_ref_that_could_not_be_pushed_is_named_and_the_next_run_pushes_it(gitlab, adapter):
    mr = gitlab.open_pr(FIXED)
    gitlab.faults.fail("git-receive-pack", 500, times=math.inf)
    with pytest.raises(HostError, match="roundtable-gate"):
        adapter.set_status(mr.head, PASSED, URL)
    assert not mr.may_merge()
    gitlab.faults.clear()
    assert (gitlab.adapter().status(mr.head), mr.may_merge()) == (PASSED, True)


def test_a_run_that_loses_the_race_to_push_the_ref_goes_on(gitlab, adapter):
    mr = gitlab.open_pr(FIXED)
    race = gitlab.faults.hook(
        lambda request: b" refs/roundtable/joined/" in request.body,
        lambda: gitlab.adapter().status(mr.head),
    )
    adapter.set_status(mr.head, PASSED, URL)
    assert (race.struck, mr.may_merge()) == (1, True)


def test_a_run_that_loses_the_race_to_reword_a_pending_status_goes_on(gitlab, adapter):
    mr = gitlab.open_pr(FIXED)
    adapter.set_status(mr.head, Status("pending", "Reviewing"), URL)
    waiting = Status("pending", "Waiting for lead")
    race = gitlab.faults.hook(
        Operation.SET_STATUS, lambda: gitlab.adapter().set_status(mr.head, waiting, URL), nth=3
    )
    adapter.set_status(mr.head, waiting, URL)
    assert (race.struck, adapter.status(mr.head), mr.may_merge()) == (1, waiting, False)


@pytest.mark.stress
def test_advisory_mode_is_refused(gitlab, panel):
    configure(gitlab, panel, github={"advisory": True})
    mr = gitlab.open_pr(FIXED)
    assert (mr.run.exit_code, mr.may_merge(), panel.calls()) == (2, False, [])
    assert "`github.advisory`" in mr.run.output


@pytest.mark.stress
@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("only_allow_merge_if_pipeline_succeeds", "Pipelines must succeed"),
        ("allow_merge_on_skipped_pipeline", "Skipped pipelines"),
    ],
)
def test_a_setting_that_opens_the_gate_is_named(gitlab, setting, named):
    gitlab.settings[setting] = not gitlab.settings[setting]
    assert [named in warning for warning in gitlab.schedule().warnings] == [True]


@pytest.mark.stress
def test_the_panels_own_change_of_labels_pays_for_no_retry(gitlab, panel):
    panel.set(fails=True)
    mr = open_unseen(gitlab, FIXED)
    mr.comment("/roundtable review")
    panel.new_calls()
    run = mr.announce("labeled", by=gitlab.bot_login)
    writes = [str(request) for request in run.requests if request.method != "GET"]
    assert (panel.new_calls(), writes) == ([], ["POST /graphql"])


@pytest.mark.stress
def test_the_hourly_schedule_pays_for_no_retry(gitlab, panel):
    panel.set(fails=True)
    open_unseen(gitlab, FIXED).comment("/roundtable review")
    assert panel.new_calls()
    gitlab.schedule()
    assert not panel.new_calls()
