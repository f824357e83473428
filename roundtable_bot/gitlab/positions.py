"""Where a thread goes: GitLab wants both paths, and both numbers of an unchanged line."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha1
from typing import Any

from roundtable_bot.change.hunks import parse
from roundtable_bot.pulls.host import LineRange, LinesRejected


def positions(
    diff_refs: Mapping[str, str], diffs: Iterable[Any], ranges: Sequence[LineRange]
) -> Iterator[dict[str, object]]:
    """From GitLab's own diff, which may pair renames and cut hunks differently from ours."""
    wanted, files = {lines.path for lines in ranges}, {}
    for file in diffs:
        if file["new_path"] in wanted:
            files[file["new_path"]] = (file["old_path"], dict(_lines(file)))
        if len(files) == len(wanted):
            break
    for lines in ranges:
        old_path, shown = files.get(lines.path, ("", {}))
        if lines.first not in shown or lines.last not in shown:
            raise LinesRejected("GitLab's diff does not show these lines.")
        (start, _), (end, numbers) = shown[lines.first], shown[lines.last]
        yield {
            "position_type": "text",
            **diff_refs,
            "old_path": old_path,
            "new_path": lines.path,
            **numbers,
            **({"line_range": {"start": start, "end": end}} if start != end else {}),
        }


def _lines(file: Any) -> Iterator[tuple[int, tuple[dict[str, str], dict[str, int]]]]:
    """By its number at the head: each line as an end of a range, and as a position."""
    digest = sha1(file["new_path"].encode(), usedforsecurity=False).hexdigest()
    for hunk in parse(file["diff"])[1]:
        old, new = hunk.span.old_start, hunk.span.new_start
        for sign in (line[0] for line in hunk.lines):
            # An end has no numbers, which some versions turn into text and then refuse.
            end = {"line_code": f"{digest}_{old}_{new}", "type": "new" if sign == "+" else "old"}
            if sign in "+ ":
                yield new, (end, {"new_line": new} | ({"old_line": old} if sign == " " else {}))
            old, new = old + (sign in "- "), new + (sign in "+ ")
