"""What differs on GitLab: positions, notes, approvals, and who may read what."""

from datetime import timedelta

import pytest

from roundtable_bot.errors import Refused
from roundtable_bot.pulls.host import Item, LineRange, LinesRejected
from tests.support.hosts.faults import Operation
from tests.support.hosts.scenes import BUG, FIXED


def test_threads_go_on_added_and_unchanged_lines_of_a_renamed_file(gitlab, adapter):
    lines = [f"line {n}\n" for n in range(1, 31)]
    gitlab.commit({"old.py": "".join(lines)})
    lines[10:11] = ["one\n", "two\n", "three\n"]
    mr = gitlab.open_pr({"old.py": None, "new.py": "".join(lines)})
    places = [(9, 9), (11, 13), (10, 15), (15, 15)]
    threads = [(LineRange("new.py", *place), f"At {place}") for place in places]

    gitlab.faults.fail(Operation.CREATE_THREADS, 400, nth=3)
    with pytest.raises(LinesRejected):
        adapter.create_threads(adapter.pull(1), "", threads)
    assert mr.threads == []
    adapter.create_threads(adapter.pull(1), "", threads)
    assert [(t.start_line or t.line, t.line) for t in mr.threads] == places


def test_a_reaction_is_no_edit_and_in_doubt_a_command_was_edited(gitlab, adapter):
    mr = gitlab.open_pr(BUG)
    mr.add_comment("/roundtable review", "maintainer")
    mr.add_comment("Nice.", "maintainer").edit("/roundtable review")
    for comment in adapter.comments(Item(1)) * 2:
        adapter.acknowledge(Item(1), comment)
    assert [comment.edited for comment in adapter.comments(Item(1))] == [False, True]
    gitlab.faults.fail("graphql", 403)
    assert [comment.edited for comment in gitlab.adapter().comments(Item(1))] == [True, True]


def test_an_approval_that_gitlab_keeps_after_a_push_is_for_the_old_head(gitlab, adapter):
    mr = gitlab.open_pr(FIXED)
    first = mr.head
    mr.review("maintainer")
    mr.add_comment("approved this merge request", "admin")
    mr.push(BUG)
    assert [(r.by, r.state, r.commit) for r in adapter.reviews(1)] == [
        ("maintainer", "approved", first)
    ]


def test_a_head_that_comes_back_is_as_new_as_its_return(gitlab, adapter):
    mr = gitlab.open_pr(BUG, fork=True)
    first = mr.head
    mr.push(FIXED)
    mr._move(first, None)
    gitlab.events[-1].at += timedelta(seconds=5)
    assert adapter.first_seen(first) == gitlab.events[-1].at


def test_what_is_confidential_or_internal_is_not_read(gitlab, adapter):
    secret, public = gitlab.open_issue("Secret"), gitlab.open_issue("Public")
    gitlab.confidential.add(secret.number)
    mr = gitlab.open_pr(BUG, body=f"Closes #{secret.number}, closes #{public.number}")
    gitlab.internal.add(mr.add_comment("/roundtable ask About the hole", "maintainer").id)

    background = adapter.background(adapter.pull(mr.number))
    assert ([issue.title for issue in background.issues], len(background.notes)) == (
        ["#2: Public"],
        1,
    )
    assert adapter.comments(Item(mr.number)) == []
    with pytest.raises(Refused, match="confidential"):
        adapter.issue(secret.number)
