from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roundtable_bot.change.anchors import place_of, relocate
from roundtable_bot.change.line_index import LineIndex
from tests.change.samples import PNG, change_between, lines


def where(place):
    return place.path, place.line, place.end_line


def test_whatever_a_model_says_becomes_a_place(change_of):
    base = {"old.py": lines(9), "gone.py": "x\n", "a/x.py": "1\n", "x.py": "2\n"}
    change = change_of(base, {"old.py": None, "gone.py": None, "new.py": lines(10), "i.png": PNG})

    def said(*words):
        return where(place_of(change, *words))

    for path in ("new.py", "a/old.py", "b/new.py", "./new.py", "old.py"):
        assert said(path, "2", 3) == ("new.py", 2, 3)
    for path in (None, 3, ["new.py"], {}, "", "a", "nothing.py", "../new.py", "\ud800"):
        assert said(path, 1, 2) == (None, None, None)
    for line in (None, True, 2.0, 0, -1, 11, "²", "9" * 5000, [2], "two"):
        assert said("new.py", line, 3) == ("new.py", None, None)
        assert said("new.py", 2, line) == ("new.py", 2, None)
    assert said("a/x.py", 1, None) == ("a/x.py", 1, None)
    assert said("gone.py", 1, None) == ("gone.py", None, None)
    assert said("i.png", 1, None) == ("i.png", None, None)


TWINS = "def a():\n    one\n    return None\n\ndef b():\n    two\n    return None\n\nend\n"


@pytest.mark.parametrize(
    ("after", "line", "changed"),
    [
        (TWINS, 7, False),
        (lines(5) + TWINS, 12, False),
        ("    return None\n" + TWINS, 8, False),
        (TWINS.replace("one\n    return None", "one\n    return 1"), 7, False),
        (TWINS.replace("two", "deux"), 7, False),
        (TWINS[34:] + TWINS[:34], 3, False),
        (TWINS.replace("two\n    return None", "two\n    return 2"), 7, True),
        (lines(5) + TWINS.replace("two\n    return None", "two\n    return  None"), 12, True),
        (TWINS.replace("two\n    return None\n", "two\n"), 7, True),
        (TWINS[:33], 3, True),
        ("other\n", 1, True),
        ("", None, True),
    ],
)
def test_identical_lines_are_told_apart(repository, after, line, changed):
    place = place_of(change_between(repository, b"", TWINS.encode()), "f.txt", 7, None)
    change = change_between(repository, b"x", after.encode())
    now, differs = relocate(change, place)
    assert (now.line, differs) == (line, changed)
    assert relocate(change, now) == (now, False)


def test_places_follow_renames_of_old_and_new_files(repo, change_of, current):
    change = change_of({"old.py": lines(20)}, {"old.py": lines(21), "new.py": lines(9, "new")})
    places = [place_of(change, path, 4, 5) for path in ("old.py", "new.py")]
    repo.commit(
        {"old.py": None, "new.py": None, "a.py": "#\n" + lines(21), "b.py": lines(9, "new")}
    )
    moved = [relocate(current(), place) for place in places]
    assert [(where(now), changed) for now, changed in moved] == [
        (("a.py", 5, 6), False),
        (("b.py", 4, 5), False),
    ]
    repo.commit({"b.py": None})
    now, changed = relocate(current(), moved[1][0])
    assert (where(now), changed) == ((None, None, None), True)


def test_wider_places_change_with_what_they_cover(repo, change_of, current):
    change = change_of({}, {"a": lines(9), "b": "1\n"})
    said = [
        (None, None, None),
        ("a", None, None),
        ("b", None, None),
        ("README.md", None, None),
        ("a", 2, 5),
        ("a", 6, 9),
    ]
    places = [place_of(change, *words) for words in said]
    assert [relocate(change, place) for place in places] == [(place, False) for place in places]
    repo.commit({"a": lines(9).replace("line 4", "edit")})
    assert [relocate(current(), place)[1] for place in places] == [
        True,
        True,
        False,
        False,
        True,
        False,
    ]
    assert relocate(current(), replace(places[-1], anchor="damaged"))[1]
    assert "line" not in places[-1].anchor


REPETITIVE = st.lists(st.sampled_from(["", "}", "x"]), min_size=1, max_size=120)


@settings(max_examples=200)
@given(REPETITIVE, st.integers(0, 60), st.integers(0, 60), st.data())
def test_lines_are_found_after_others_are_added_around_them(text, above, below, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    anchor = LineIndex(text).anchor(start, end)
    moved = LineIndex(["above"] * above + text + ["below"] * below)
    assert moved.find(anchor, start, end - start) == start + above


@settings(max_examples=200)
@given(REPETITIVE, st.integers(0, 60), st.data())
def test_a_copy_is_never_mistaken_for_an_edited_line(text, above, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, min(start + 4, len(text))))
    at = data.draw(st.integers(start, end - 1))
    edited = LineIndex(["above"] * above + text[:at] + ["edited"] + text[at + 1 :])
    assert edited.find(LineIndex(text).anchor(start, end), start, end - start) is None
