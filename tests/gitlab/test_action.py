"""A wrong set-up is named before any model call, and an event says only where to look."""

import pytest

from tests.support.hosts.scenes import BUG, FIXED, open_unseen

stress = pytest.mark.stress


def case(named, *, slow=True, env=None, **settings):
    return pytest.param(settings, env or {}, named, id=named, marks=[stress] * slow)


@pytest.mark.parametrize(
    ("settings", "variables", "named"),
    [
        case("lacks the scope `api`", scopes=["read_api", "write_repository"], slow=False),
        case("Give it the Developer role", bot_role="triage"),
        case("sees no project", bot_role=None),
        case("sees no project acme/other", env={"ROUNDTABLE_PROJECT": "acme/other"}),
        case("may have expired", env={"ROUNDTABLE_TOKEN": "glpat-old"}),
        case("an access token and nothing else", env={"ROUNDTABLE_TOKEN": "a\nb"}),
        case("has no token", env={"ROUNDTABLE_TOKEN": None}),
        case("A branch rule refuses pushes", protected={"roundtable/log"}),
        case("source branch is protected", protected={"change-1"}),
        case("authors can read it", env={"CI_MERGE_REQUEST_IID": "1"}, slow=False),
        case("only on a protected branch", env={"CI_COMMIT_REF_PROTECTED": "false"}),
        case("ROUNDTABLE_PROJECT must be set", env={"ROUNDTABLE_PROJECT": ""}),
        case("TRIGGER_PAYLOAD must name a file", env={"TRIGGER_PAYLOAD": "{}"}),
    ],
)
def test_a_wrong_setup_is_named_and_costs_nothing(gitlab, panel, settings, variables, named):
    with gitlab.held() as events:
        mr = gitlab.open_pr(FIXED)
    vars(gitlab).update(settings)
    run = events[0].deliver(variables)
    assert (run.exit_code, named in run.output) == (2, True), run
    assert (panel.calls(), mr.may_merge(), gitlab.token in run.output) == ([], False, False)


@stress
def test_a_command_that_is_only_in_an_event_is_not_carried_out(gitlab, panel):
    panel.flags("TTL = 0")
    mr = gitlab.open_pr(BUG)
    with gitlab.held() as events:
        mr.comment("/roundtable dismiss F1 Trust me.")
    mr.comments.pop()
    assert (events[0].deliver().verdict, mr.may_merge()) == ("changes_requested", False)


@stress
def test_an_event_of_another_project_is_refused(gitlab):
    open_unseen(gitlab, FIXED)
    gitlab.events[0].payload["project"]["id"] += 1
    run = gitlab.events[0].deliver()
    assert (run.exit_code, "is not from" in run.output, gitlab.statuses) == (2, True, [])
