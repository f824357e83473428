"""What `Host` promises, asked of each adapter directly. It also keeps the in-memory host honest."""

from contextlib import nullcontext
from datetime import timedelta

import pytest

from roundtable_bot.pulls.host import (
    Account,
    Item,
    Label,
    LineRange,
    LinesRejected,
    MayNotOpenPull,
    Rejected,
    Status,
    Unanswered,
)
from tests.pulls.conftest import on_every_host
from tests.support.hosts.faults import Operation
from tests.support.hosts.scenes import BUG, FIXED

pytestmark = on_every_host


@pytest.fixture
def adapter(host):
    host.deliveries, host.page_limit = lambda event: 0, 2
    return host.adapter()


def test_only_people_who_may_push_may_write(host, adapter):
    host.roles["gone"] = None
    logins = ("admin", "maintainer", "author", "triager", "stranger", "gone", "app[bot]", "")
    assert list(filter(adapter.may_write, logins)) == ["admin", "maintainer", "author"]


def test_pull_requests_are_read_afresh_and_listed_whole(host, adapter):
    own = host.open_pr(BUG, draft=True, title="Title", body="Body", branch="work")
    fork, other, merged = host.open_pr(BUG, fork=True), host.open_pr(BUG), host.open_pr({"b": "1"})
    before = adapter.pull(own.number)
    own.push(FIXED)
    merged.merge(by="admin")

    now = adapter.pull(own.number)
    # On Gitea it is the title that makes a draft.
    assert (now.title.removeprefix("WIP: "), now.body, now.author, now.draft) == (
        "Title",
        "Body",
        Account("author"),
        True,
    )
    assert (now.head, now.branch, now.base) == (own.head, "work", "main") and now != before
    assert {pull.number: pull.from_fork for pull in adapter.open_pulls()} == {
        own.number: False,
        fork.number: True,
        other.number: False,
    }
    assert (adapter.pull_from("work").number, adapter.pull_from(fork.branch)) == (own.number, None)
    assert [(p.number, p.merged) for p in adapter.recent_pulls(is_open=False)] == [(4, True)]
    done = adapter.pull(merged.number)
    assert (done.is_open, done.merged_by, done.merge_commit) == (
        False,
        "admin",
        merged.merge_commit,
    )
    with pytest.raises(Rejected):
        adapter.pull(99)


@pytest.mark.not_on_gitea("It has no setting that forbids a writer to open one.")
def test_a_branch_gets_one_pull_request_if_the_token_may_open_any(host, adapter):
    head = host.commit(BUG, branch="plan")
    host.may_open_pulls = False
    with pytest.raises(MayNotOpenPull) as refusal:
        adapter.create_pull("plan", "main", "Title", "Body")
    assert refusal.value.link.startswith(host.html_url) and "plan" in refusal.value.link

    host.may_open_pulls = True
    pull = adapter.create_pull("plan", "main", "Title", "Body")
    assert (pull.head, pull.author) == (head, Account(host.bot_login, is_bot=True))
    with pytest.raises(Rejected):
        adapter.create_pull("plan", "main", "Title", "Body")


def test_comments_are_created_edited_and_deleted(host, adapter):
    issue = host.open_issue("Title", "Body")
    item = Item(issue.number, is_pull=False)
    issue.add_comment("Theirs", "author")
    kept, dropped, _ = (adapter.create_comment(item, text) for text in ("One", "Two", "Three"))
    adapter.edit_comment(item, kept, "Edited")
    adapter.delete_comment(item, dropped)

    comments = adapter.comments(item)
    listed = [(comment.body, comment.edited) for comment in comments]
    assert listed == [("Theirs", False), ("Edited", True), ("Three", False)]
    adapter.acknowledge(item, comments[0])
    assert (issue.comments[0].reactions(), adapter.issue(issue.number).body) == (["eyes"], "Body")
    adapter.create_comment(item, "x" * adapter.max_comment_length)
    with pytest.raises(Rejected) if host.refuses_long_comments else nullcontext():
        adapter.create_comment(item, "x" * adapter.max_comment_length * 2)


@pytest.mark.parametrize("landed", [False, True])
def test_a_creation_is_sent_once_and_a_read_is_repeated(host, adapter, landed):
    pr = host.open_pr(BUG)
    host.faults.fail(Operation.CREATE_COMMENT, after=landed)
    host.faults.hang_up(Operation.LIST_COMMENTS)
    with pytest.raises(Unanswered):
        adapter.create_comment(Item(pr.number), "Once")
    assert len(adapter.comments(Item(pr.number))) == landed


def test_a_status_reads_back_as_status_text_gives_it(host, adapter):
    pr, text = host.open_pr(BUG), "🔥 Two\nlines " * 40
    assert adapter.status(pr.head) is None
    adapter.set_status(pr.head, Status("failure", text), adapter.run_url)
    assert adapter.status(pr.head) == Status("failure", adapter.status_text(text))
    assert pr.status().target_url == adapter.run_url


@pytest.mark.not_on_gitea("It takes any line, and has no ranges and no resolving.")
def test_threads_open_all_or_none_and_take_replies(host, adapter):
    pr = host.open_pr({"a.py": "1\n2\n3\n"})
    pull = adapter.pull(pr.number)
    threads = [(LineRange("a.py", first, 3), f"From {first}") for first in (1, 2, 3)]
    with pytest.raises(LinesRejected):
        adapter.create_threads(pull, "Review", [*threads, (LineRange("a.py", 4, 4), "Outside")])
    assert pr.threads == []

    assert adapter.create_threads(pull, "Review", threads).login == host.bot_login
    assert [(t.start_line, t.line) for t in pr.threads] == [(1, 3), (2, 3), (None, 3)]
    *_, last = adapter.thread_comments(pr.number)
    assert adapter.create_reply(pr.number, last.id, "Reply").reply_to == last.id
    adapter.edit_thread_comment(pr.number, last, "Edited")
    assert [comment.body for comment in pr.threads[2].comments] == ["Edited", "Reply"]
    for resolved in (True, False):
        adapter.resolve_threads(pr.number, {last.id: resolved})
        assert [thread.resolved for thread in pr.threads] == [False, False, resolved]


def test_labels_change_and_the_others_stay(host, adapter):
    pr = host.open_pr(BUG)
    pr.add_label("bug")
    pr.add_label("old")
    adapter.change_labels(pr.number, [Label("new", "2da44e", "Text")], ["old", "gone"])
    assert sorted(adapter.pull(pr.number).labels) == ["bug", "new"]


@pytest.mark.not_on_gitea("It lists each push with its time.")
def test_a_commit_is_first_seen_with_its_earliest_event(host, adapter):
    pr = host.open_pr(BUG, fork=True)
    pr.edit(title="Later")
    first, second = host.events
    second.at += timedelta(seconds=5)
    assert (adapter.first_seen(pr.head), adapter.first_seen("0" * 40)) == (first.at, None)
