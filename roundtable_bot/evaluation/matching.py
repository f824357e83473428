"""Matching the defects that reviewers claimed to the known defects of a case."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from roundtable_bot.core.reports import Place, Report
from roundtable_bot.evaluation.case import Case, Defect, DefectLocation
from roundtable_bot.evaluation.record import CaseAnswer, CaseRecord, Claim

NEAR_LINES = 3
# A longer range would be near anything in a small file.
LONGEST_RANGE = 20
WORDS_WITHOUT_PLACE = 2


@dataclass(frozen=True, slots=True)
class CaseMatches:
    blocked: bool
    # Defects that a blocking claim is about, and those that any standing claim is about.
    caught: list[Defect]
    noticed: list[Defect]
    # Blocking claims about nothing that is known, or about a defect that another has caught.
    unmatched: list[Claim]


def matches_of(record: CaseRecord, answer: CaseAnswer) -> CaseMatches:
    return match_claims(record.case_review.file.case, answer, use_words=record.is_in_english)


def defects_with_thread(record: CaseRecord) -> list[Defect]:
    claims = [claim for finding, claim in record.findings if finding.has_thread]
    return matches_of(record, CaseAnswer([], claims, record.spend)).noticed


def match_claims(case: Case, answer: CaseAnswer, use_words: bool) -> CaseMatches:
    def links(defects: Sequence[Defect], claims: Sequence[Claim]) -> list[list[int]]:
        return [
            [n for n, c in enumerate(claims) if any(is_about(r, d, case, use_words) for r in c)]
            for d in defects
        ]

    # Defects go first, so a tolerated remark never takes the claim that one of them needs.
    paired = _pairs(links([*case.defects, *case.tolerated], answer.blocking))

    def matched(pairs: dict[int, int]) -> list[Defect]:
        return [defect for number, defect in enumerate(case.defects) if number in pairs.values()]

    return CaseMatches(
        bool(answer.blocking),
        matched(paired),
        matched(_pairs(links(case.defects, [*answer.blocking, *answer.advisory]))),
        [claim for number, claim in enumerate(answer.blocking) if number not in paired],
    )


def is_about(report: Report, defect: Defect, case: Case, use_words: bool) -> bool:
    words = {word.casefold() for word in defect.words} if use_words else set()
    text = " ".join(f"{report.title} {report.body}".casefold().split())
    said = sum(_says(text, word) for word in words)
    if any(_is_near(report.place, location, case) for location in defect.at):
        return said > 0 or not words
    in_reach = report.place.path in (None, *(location.path for location in defect.at))
    return in_reach and said >= WORDS_WITHOUT_PLACE


def _says(text: str, word: str) -> bool:
    """`race` is in "races", but not in "trace"."""
    start = "(?<![a-z0-9])" if re.match("[a-z0-9]", word) else ""
    return re.search(start + re.escape(word), text) is not None


def _is_near(place: Place, location: DefectLocation, case: Case) -> bool:
    if place.path != location.path:
        return False
    lines = location.lines_in(case.after.get(location.path, case.before.get(location.path)))
    if lines is None:
        return True
    if place.line is None:
        return False
    last = place.end_line or place.line
    if last - place.line >= LONGEST_RANGE + lines[1] - lines[0]:
        return False
    return place.line <= lines[1] + NEAR_LINES and last >= lines[0] - NEAR_LINES


def _pairs(links: list[list[int]]) -> dict[int, int]:
    """The most one-to-one pairs, as claim to defect. An earlier defect never loses its place."""
    paired: dict[int, int] = {}

    def place(defect: int, tried: set[int]) -> bool:
        for claim in links[defect]:
            if claim not in tried:
                tried.add(claim)
                if claim not in paired or place(paired[claim], tried):
                    paired[claim] = defect
                    return True
        return False

    for defect in range(len(links)):
        place(defect, set())
    return paired
