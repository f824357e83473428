"""Reply models: the schema that providers get, and the replies that programs really write."""

import json

import pytest

from roundtable_bot.core.reports import SEVERITIES
from roundtable_bot.reviews import replies
from roundtable_bot.seats.reply_model import strict_schema

FINDING = {"title": "Bad", "body": "So.", "severity": "high"}
VOTE = {"id": "F1", "reason": "So.", "vote": "refute"}


def test_the_schema_is_closed_ordered_and_has_only_what_strict_providers_take():
    schema = strict_schema(replies.FindingsReply, replies.CriteriaReply, replies.VotesReply)
    assert schema["required"] == ["findings", "criteria", "votes"]
    assert json.dumps(schema["properties"]["votes"]) == json.dumps(
        {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {
                    "id": {"type": "string"},
                    "reason": {"type": "string"},
                    "vote": {"type": "string", "enum": ["uphold", "refute"]},
                    "severity": {
                        "anyOf": [{"type": "string", "enum": SEVERITIES}, {"type": "null"}]
                    },
                    "fixed": {"type": "boolean"},
                    "undisputed": {"type": "boolean"},
                    "rejects_proof": {"type": "boolean"},
                },
                "required": [
                    "id",
                    "reason",
                    "vote",
                    "severity",
                    "fixed",
                    "undisputed",
                    "rejects_proof",
                ],
                "additionalProperties": False,
            },
        }
    )
    line = schema["properties"]["findings"]["items"]["properties"]["line"]
    assert line == {"anyOf": [{"type": "integer"}, {"type": "null"}]}


def test_a_severity_is_optional_and_counts_only_on_an_uphold():
    def read(*votes):
        entries = [{**VOTE, "vote": vote, "severity": severity} for vote, severity in votes]
        return replies.read_votes({"votes": entries}, {"F1": 0})[0].severity

    assert read(("uphold", " Medium")) == "medium"
    assert read(("uphold", None)) is read(("uphold", "")) is read(("refute", "none")) is None
    with pytest.raises(ValueError, match="severity"):
        read(("uphold", "minor"))
    with pytest.raises(ValueError, match="two severities"):
        read(("uphold", "low"), ("uphold", "high"))


def test_case_padding_and_entries_about_other_findings_are_forgiven():
    votes = [{"id": "F9"}, {**VOTE, "id": " f1", "vote": "REFUTE ", "fixed": "no"}]
    (vote,) = replies.read_votes({"votes": votes}, {"F1": 2})
    assert (vote.finding, vote.vote, vote.fixed) == ("F1", "refute", False)
    (criterion,) = replies.read_criteria({"criteria": [{"id": "2", "state": "Met"}]}, 2)
    assert (criterion.id, criterion.state, criterion.reason) == (2, "met", "")
    odd = {**FINDING, "line": "3-5", "body": "word " * 9_000, "suggestion": 7}
    (finding,) = replies.FindingsReply.read({"findings": [odd]}).findings
    assert (finding.body[-3:], finding.suggestion) == ("[…]", None)


@pytest.mark.parametrize(
    ("findings", "message"),
    [
        (None, "`findings` must be a valid list, not None"),
        (["Bad"], "`findings` must hold objects, not 'Bad'"),
        ([{"title": "Bad", "severity": "high"}] * 500, "`findings.body` is missing"),
        (
            [{**FINDING, "severity": "major"}],
            "`findings.severity` must be 'low', 'medium', 'high' or 'critical', not 'major'",
        ),
    ],
)
def test_an_invalid_reply_is_told_what_to_correct(findings, message):
    with pytest.raises(ValueError, match="findings") as raised:
        replies.FindingsReply.read({"findings": findings})
    assert str(raised.value) == message


def test_a_field_for_one_object_does_not_ask_for_several():
    with pytest.raises(ValueError, match="`control` must be an object, not 'pass'"):
        replies.ProofReply.read({"path": "test_a.py", "text": "assert 0", "control": "pass"})
