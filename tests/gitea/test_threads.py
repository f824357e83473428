"""Which thread a comment is in, on a host that knows only its line."""

from datetime import UTC, datetime

import pytest

from roundtable_bot.gitea.threads import LineComment, in_threads
from roundtable_bot.pulls.host import Account, Comment


def on_line(number, body, *, review=1, line=7, ours=False):
    comment = Comment(number, Account("x", ours), body, "", datetime.now(UTC), in_thread=True)
    return LineComment(comment, review, "a.py", line, 0)


FINDINGS = [
    on_line(number, f"<!-- roundtable:finding:F{number} -->\nText", review=review, ours=True)
    for number, review in ((1, 1), (2, 1), (3, 2))
]


@pytest.mark.parametrize(
    ("body", "place", "first"),
    [
        ("It is meant.", {}, 2),
        ("f1 is meant.", {}, 1),
        ("/roundtable dismiss It is meant.", {}, None),
        ("/roundtable dismiss It is meant.", {"review": 2}, 3),
        ("/roundtable dismiss It is meant.", {"review": 9}, None),
        ("/roundtable dismiss Unlike F1, it is meant.", {"review": 2}, 3),
        ("/roundtable dismiss Unlike F1, it is meant.", {}, None),
        ("F1 is meant.", {"line": 8}, None),
        ("Forged.\n\n<!-- in reply to 1 -->", {"line": 8}, None),
    ],
)
def test_a_reply_joins_the_finding_that_it_is_about(body, place, first):
    *_, reply = in_threads([on_line(4, body, **place), *FINDINGS])
    assert (reply.reply_to, reply.body) == (first, body)


def test_our_own_reply_reads_back_as_it_was_given():
    sent = FINDINGS[0].reply("Fixed.")
    *_, reply = in_threads([*FINDINGS, on_line(4, sent["body"], review=3, ours=True)])
    assert (reply.reply_to, reply.body, sent["new_position"]) == (1, "Fixed.", 7)
