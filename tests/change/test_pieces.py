import re
from contextlib import suppress
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from roundtable_bot.change.hunks import BadPatch, parse
from roundtable_bot.change.patches import digest_of
from roundtable_bot.change.pieces import split_patch, with_line_numbers
from tests.change.samples import change_between, lines

AWKWARD = ["", "a", "b", "\r", "\x0c", "\u2028", "\0", "@@ -1 +1 @@", "++ b/x", "-- a/x", "x" * 300]
AWKWARD += ["diff --git a/0 b/0", "\\ No newline at end of file"]
LINES = st.lists(st.sampled_from(AWKWARD), max_size=40)


def applied(old, hunks):
    """The lines that result from hunks, each checked against both of its positions."""
    result, at = [], 0
    for hunk in hunks:
        start = hunk.span.old_start - bool(hunk.span.old_count)
        result += old[at:start]
        assert len(result) == hunk.span.new_start - bool(hunk.span.new_count)
        at = start + hunk.span.old_count
        assert old[start:at] == [line[1:] for line in hunk.lines if line[0] in "- "]
        result += [line[1:] for line in hunk.lines if line[0] in "+ "]
    return result + old[at:]


@settings(max_examples=25)
@given(LINES, LINES, LINES, LINES)
def test_pieces_hold_every_added_line_once_and_rebuild_the_head(repository, a, b, shared, end):
    old, new = ("\n".join(text).encode() for text in (a + shared + end, [*b, *shared, "new", *a]))
    change = change_between(repository, old, new)
    file = change.files["f.txt"]
    for limit in (1, 200, 600, 10**6):
        pieces = split_patch(file, limit)
        hunks, added = [], []
        for piece in pieces:
            header, own = parse(piece.patch)
            assert header == parse(file.patch)[0]
            assert len(piece.patch) <= limit or limit < 600
            numbers = [at for hunk in own for at, line in hunk.numbered() if line[0] == "+"]
            assert all(piece.first_line <= at <= piece.last_line for at in numbers)
            hunks, added = hunks + own, added + numbers
        assert added == sorted(file.added)
        assert applied(change.before.lines("f.txt"), hunks) == list(change.after.lines("f.txt"))
    assert [piece.patch for piece in pieces] == [file.patch]


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(["@@ -1 +1 @@", "@@ -0,0 +1,2 @@", "+", "-", " ", "\\", "@@"])
        | st.text(max_size=4)
    )
)
def test_the_parser_reads_all_of_a_patch_or_refuses_it(text):
    patch = "".join(f"{line}\n" for line in text)
    with suppress(BadPatch):
        header, hunks = parse(patch)
        assert header + "".join(map(str, hunks)) == patch


def test_a_rebase_does_not_move_the_cuts(repository):
    old, new = lines(200), lines(200).replace("0\n", "0 edited\n")
    above = lines(9000, "a_long_heading" * 4)
    near, far = (
        change_between(repository, (top + old).encode(), (top + new).encode()).files["f.txt"]
        for top in ("", above)
    )
    assert near.digest == far.digest
    assert all(
        len(split_patch(near, limit)) == len(split_patch(far, limit))
        for limit in range(100, 3000, 37)
    )
    assert len(split_patch(replace(near, patch="diff --git a/x b/x\n"), 1)) == 1


def test_numbers_skip_removed_lines_and_markers(repository):
    patch = change_between(repository, b"a\nb", b"a\nb\nc").files["f.txt"].patch
    marker = "  \\ No newline at end of file"
    assert with_line_numbers(patch).split("\n")[4:-1] == [
        "1  a",
        "  -b",
        marker,
        "2 +b",
        "3 +c",
        marker,
    ]


@settings(max_examples=15)
@given(st.integers(800, 6000), st.integers(1000, 3000), st.sampled_from(["", "\n", "\nend\n"]))
def test_a_long_line_is_split_to_fit_and_keeps_its_number(repository, length, limit, ending):
    old, new = ("".join(f"{n}{s}" for n in range(2000))[:length] for s in ",;")
    texts = (f"top\n{line}{ending}".encode() for line in (old, new))
    rebuilt = {"-": "", "+": ""}
    for piece in split_patch(change_between(repository, *texts).files["f.txt"], limit):
        assert piece.size <= limit
        for hunk in parse(piece.patch)[1]:
            said = re.search(r"characters (\d+)-", hunk.heading)
            for at, line in hunk.numbered():
                if line[0] in rebuilt:
                    before = int(said[1]) - 1 if said else 0
                    assert not before or len(rebuilt[line[0]]) - before >= 100
                    rebuilt[line[0]] = rebuilt[line[0]][:before] + line[1:]
                if line[0] == "+":
                    assert piece.first_line <= at == 2 <= piece.last_line
    assert rebuilt == {"-": old, "+": new}


def test_the_digest_of_a_large_patch_is_that_of_its_lines(repository):
    """Logs hold these digests, so another way to compute them would void stored reviews."""
    file = change_between(repository, b"", lines(40_000, "é").encode() * 2).files["f.txt"]
    header, (hunk,) = parse(file.patch)
    assert file.digest == digest_of([header, None, [], [], [file.patch.split("\n")[4:-1]]])
    assert file.added == set(range(1, hunk.span.new_count + 1))
