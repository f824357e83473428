"""How strongly two reports claim the same defect, judged from those two alone."""

from functools import cached_property
from math import inf

from roundtable_bot.core.matching.words import (
    Terms,
    code_words,
    cosine,
    evidence,
    is_phrase,
    is_specific,
    terms_of,
    weigh,
    words,
)
from roundtable_bot.core.reports import Report

# The score of a pair that must stay apart, whatever a third report resembles.
APART = -inf
# Bodies this alike are copies of one another.
COPIED = 0.8
# What two reports must share besides the names in the code.
CLAIM_COSINE = 0.1


class Wording:
    """A report's text, prepared for comparison."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.text = f"{report.title}\n{report.body}"
        self.terms = weigh(words(self.text))

    @cached_property
    def title(self) -> Terms:
        return weigh(words(self.report.title))

    @cached_property
    def body(self) -> Terms:
        return weigh(words(self.report.body))

    @cached_property
    def sequence(self) -> list[str]:
        return words(self.text)

    @cached_property
    def code(self) -> set[str]:
        return code_words(self.text)

    @cached_property
    def names(self) -> set[str]:
        return {term for word in self.code for term in terms_of(word)}


def resemblance(a: Wording, b: Wording) -> float:
    """How alike two texts are, from 0 to 1."""
    return cosine(*_terms_to_compare(a, b))


def similarity(a: Wording, b: Wording, *, same_code: bool) -> float:
    """From 0 to 1, or APART. `same_code` says that both point at the same few lines."""
    if a.text == b.text:
        return 1.0
    if _differ_in_one_word(a, b):
        return APART
    ours, theirs = _terms_to_compare(a, b)
    score = cosine(ours, theirs)
    # Reports about one piece of code name the same things, so look at what else they say.
    names = a.names | b.names
    ours, theirs = _without(ours, names), _without(theirs, names)
    claims_meet = cosine(ours, theirs) >= CLAIM_COSINE
    if not same_code:
        return score if claims_meet else 0.0
    if a.title == b.title and _specific(a.title) - names:
        return (score + 1) / 2

    our_claim, their_claim = _specific(ours), _specific(theirs)
    shared = our_claim & their_claim
    if our_claim and their_claim and not shared:
        return APART
    needed = min(_words_needed(a, b, shared), evidence(our_claim), evidence(their_claim))
    # Stock words such as "missing" add half a word between them, however many there are.
    stock = (ours.keys() & theirs.keys()) - shared
    if evidence(shared) + (0.5 if stock else 0) < needed or not claims_meet:
        return 0.0
    # Long bodies wander, so titles that agree may lift the score.
    return max(score, (score + cosine(a.title, b.title)) / 2)


def _words_needed(a: Wording, b: Wording, shared: set[str]) -> float:
    """The less the titles agree, the more words it takes to show that the defect is the same."""
    ours, theirs = _specific(a.title or a.terms), _specific(b.title or b.terms)
    if shared.isdisjoint(ours | theirs):
        return 5
    each_says_more = ours - a.names - b.terms.keys() and theirs - b.names - a.terms.keys()
    return 2.5 if each_says_more else 2


def _differ_in_one_word(a: Wording, b: Wording) -> bool:
    """Whether one sentence is said of two things, as in "x is unused" and "y is unused"."""
    if len(a.sequence) != len(b.sequence):
        return False
    swap: tuple[str, str] | None = None
    for ours, theirs in zip(a.sequence, b.sequence, strict=True):
        if ours.casefold() == theirs.casefold() or terms_of(ours) == terms_of(theirs) != ():
            continue
        if swap and (swap[0].casefold(), swap[1].casefold()) != (
            ours.casefold(),
            theirs.casefold(),
        ):
            return False
        swap = ours, theirs
    if swap is None or any(map(is_phrase, swap)):
        return False
    if swap[0] in a.code and swap[1] in b.code:
        return True
    if a.title and a.report.title == b.report.title:
        return False
    return all(len(word) == 1 or any(map(is_specific, terms_of(word))) for word in swap)


def _terms_to_compare(a: Wording, b: Wording) -> tuple[Terms, Terms]:
    return (a.title, b.title) if _share_boilerplate(a, b) else (a.terms, b.terms)


def _share_boilerplate(a: Wording, b: Wording) -> bool:
    """Whether the bodies are alike but say nothing of what the titles claim."""
    if not (a.title and b.title) or cosine(a.body, b.body) < COPIED:
        return False
    said = _specific(a.body) & _specific(b.body) - a.names - b.names
    ours, theirs = a.title.keys() - b.title.keys(), b.title.keys() - a.title.keys()
    return not (said & ours and said & theirs)


def _specific(terms: Terms) -> set[str]:
    return set(filter(is_specific, terms))


def _without(terms: Terms, names: set[str]) -> Terms:
    return {term: value for term, value in terms.items() if term not in names}
