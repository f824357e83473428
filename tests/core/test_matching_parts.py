"""The matcher's rules that are exact: places, groups and terms."""

from math import inf, sqrt

import pytest

from roundtable_bot.core.matching.clusters import Cluster, Span, agglomerate, neighbours
from roundtable_bot.core.matching.groups import group, likeness
from roundtable_bot.core.matching.similarity import Wording, similarity
from roundtable_bot.core.matching.words import code_words, evidence, plain, terms_of, weigh, words
from roundtable_bot.core.reports import Place, Report


@pytest.mark.parametrize(
    ("here", "there", "joins"),
    [
        (Place("x", 10), Place("x", 16), True),
        (Place("x", 10), Place("x", 17), False),
        (Place("x", 10, 500), Place("x", 116), True),
        (Place("x", 10, 500), Place("x", 117), False),
        (Place("x"), Place("x", 900), True),
        (Place("x"), Place("y"), False),
        (Place(), Place("y", 900), True),
    ],
)
def test_reports_join_in_one_file_at_most_six_lines_apart(here, there, joins):
    for one, other in ((here, there), (there, here)):
        ours, theirs = Report("a", one, "high", "Race", ""), Report("b", other, "high", "Race", "")
        assert group([ours, theirs]) == ([[0, 1]] if joins else [[0], [1]])
        assert group([ours], [[theirs]]) == ([[0]] if joins else [[], [0]])


@pytest.mark.parametrize(
    ("there", "gap"), [(Span("x", 12, 15), 0), (Span("x", 23, 30), 3), (Span("y", 10, 20), inf)]
)
def test_the_gap_between_two_places(there, gap):
    assert Span("x", 10, 20).gap(there) == there.gap(Span("x", 10, 20)) == gap


def test_only_neighbours_are_compared():
    spans = [Span("x"), Span("x", 1, 1), Span("x", 90, 90), Span("y", 1, 1)]
    assert neighbours([(span, {"race": 1}) for span in spans]) == {(0, 1), (0, 2)}


@pytest.mark.parametrize("first", [0, 1, 2])
@pytest.mark.parametrize(
    ("near", "far", "joins"), [(0.75, 0.25, True), (0.75, 0.125, False), (0.25, 0.25, False)]
)
def test_groups_join_while_their_average_score_reaches_the_threshold(first, near, far, joins):
    a, b, c = ((first + step) % 3 for step in range(3))
    scores = {frozenset((a, b)): 1, frozenset((b, c)): near, frozenset((a, c)): far}
    clusters = [Cluster([at], [at], {str(at)}, Span("x")) for at in range(3)]
    pairs = [(0, 1), (0, 2), (1, 2)]
    joined = agglomerate(clusters, pairs, lambda *pair: scores[frozenset(pair)], 0.5)
    expected = [{a, b, c}] if joins else [{c}, {a, b}]
    assert sorted((set(cluster.reports) for cluster in joined), key=len) == expected


@pytest.mark.parametrize(
    ("word", "terms"),
    [
        ("getUserId", ("get", "user", "id")),
        ("the", ()),
        ("除算", ("除", "算", "除算")),
        ("กขคง", ("กขค", "ขคง")),
        ("변수가", ("변수",)),
    ],
)
def test_a_words_terms(word, terms):
    assert terms_of(word) == terms


def test_accents_and_full_width_forms_are_folded():
    assert plain("Ｎｕｌｌ déréférencé") == "Null dereference"


def test_stock_words_and_fragments_weigh_half_and_a_repeat_adds_less():
    assert weigh(words("bug lock lock 算 변수")) == {
        "bug": 0.5,
        "lock": sqrt(2),
        "算": 0.5,
        "변수": 1,
    }


def test_a_defects_name_counts_twice_and_three_fragments_once():
    assert [evidence(terms) for terms in ({"lock"}, {"leak"}, {"除", "算", "除算"})] == [1, 2, 1]


def test_an_exceptions_name_is_not_a_name_in_the_code():
    text = "`count` is `None` in get_user, raising KeyError or IoException"
    assert code_words(text) == {"count", "get_user"}


def test_a_number_or_a_name_with_digits_is_not_cut_to_a_stem():
    assert terms_of("buffer01") != terms_of("buffer02")


def said(source, title, body="", line=10):
    return Report(source, Place("x", line), "high", title, body)


def test_a_group_is_as_narrow_as_its_members_and_keeps_its_finding():
    known = Cluster([0], [], set(), Span(None), known=0)
    new, far = Cluster([1], [0], {"a"}, Span("x", 5, 9)), Cluster([2], [1], {"b"}, Span("x", 1, 7))
    for joined in (known.join(new).join(far), far.join(new.join(known))):
        assert (joined.known, joined.span) == (0, Span("x", 5, 7))


def test_every_repeat_of_a_findings_wordings_joins_it_and_uses_up_its_seats_say():
    known = [[said("a", "Race"), said("b", "Data race")]]
    reports = [said("a", "Race"), said("b", "Data race"), said("a", "Race", line=12)]
    assert group(reports, known) == [[0, 1], [2]]


def test_a_report_is_near_a_finding_if_it_is_near_any_of_its_wordings():
    known = [[said("a", "Race", line=10), said("b", "Race", line=16)]]
    assert group([said("c", "Race", line=22)], known) == [[0]]


@pytest.mark.parametrize("line", [10, None])
def test_names_are_not_enough(line):
    ours = said("a", "`load_user_profile` leaks", "See `profile_cache`.")
    theirs = said("b", "`load_user_profile` is very slow", "It fills profile cache.", line)
    assert group([ours, theirs]) == [[0], [1]]


def test_boilerplate_does_not_make_two_reports_alike():
    body = "Please review this carefully before merging, and add a regression test."
    assert likeness(said("a", "Deadlock", body), [said("b", "Overflow", body)]) == [0]


@pytest.mark.parametrize("same_code", [True, False])
@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Token never expires", "The lifetime is unbounded."),
        ("Token never expires", "Stolen credentials work for ever."),
        ("The token does not expire at all", "Its lifetime is unbounded."),
    ],
)
def test_a_score_is_at_most_one(title, body, same_code):
    ours = Wording(said("a", "Token never expires", "The lifetime is unbounded."))
    assert 0 < similarity(ours, Wording(said("b", title, body)), same_code=same_code) <= 1
