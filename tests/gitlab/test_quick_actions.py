"""No line that we post runs as a quick action. The fake fails any test in which one does."""

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from roundtable_bot.gitlab.quick_actions import without_quick_actions
from roundtable_bot.pulls.host import Item, LineRange
from tests.support.gitlab.quick_actions import quick_actions_in
from tests.support.hosts.scenes import BUG

PIECES = st.sampled_from(
    [
        *("/close", "\n/APPROVE", "\n/merge now\n", "/", "close", "\n/\rclose\n", "\n\r/close"),
        *("\n", "\r", " ", "\t", "\n```", "\n````", "`", "\n~~~", "\n>>>", "<div>", "- ", "a"),
    ]
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)


@pytest.mark.parametrize("text", ["/close", " /close", "a\n\r/cl\rose", "````\n```\n/close\n````"])
def test_the_fake_would_run_these(text):
    assert quick_actions_in(text) == ["close"]


@given(TEXTS | st.text())
def test_any_text_is_disarmed_and_still_reads_the_same(text):
    safe = without_quick_actions(text)
    assert quick_actions_in(safe) == [] and without_quick_actions(safe) == safe
    assert safe.replace("\u200b", "") == text.replace("\r", "").replace("\u200b", "")


@settings(max_examples=10, deadline=None, suppress_health_check=list(HealthCheck))
@given(text=TEXTS.map(lambda text: f"{text}\n."))
@example(text="/close")
def test_no_way_of_posting_or_editing_runs_one(gitlab, adapter, text):
    branch = f"plan-{len(gitlab.issues)}"
    gitlab.commit(BUG, branch=branch)
    pull = adapter.create_pull(branch, "main", "Title", text)
    for item in (Item(pull.number), Item(gitlab.open_issue().number, is_pull=False)):
        adapter.edit_comment(item, adapter.create_comment(item, text), text)
    adapter.create_threads(pull, text, [(LineRange("auth.py", 1, 1), text)])
    (first,) = adapter.thread_comments(pull.number)
    adapter.edit_thread_comment(pull.number, first, text)
    adapter.create_reply(pull.number, first.id, text)
    assert gitlab.violations == []


def test_a_suggestion_is_offered_only_as_it_would_be_committed(adapter):
    assert adapter.suggestion("/close\n", 1) is None
    assert adapter.suggestion("// ok\n", 3) == "```suggestion:-2+0\n// ok\n```"
    assert adapter.suggestion("x\n", 102) is None


@pytest.mark.stress
def test_a_disarmed_comment_is_not_edited_by_every_run(gitlab, panel):
    panel.flags("TTL = 0", body="```\n/close\n```")
    mr = gitlab.open_pr(BUG)
    assert "\u200b/close" in mr.threads[0].body
    assert {request.method for request in mr.run.event.deliver().requests} == {"GET"}
