"""The checks on a diff note's position."""

from hashlib import sha1

from tests.support.gitlab.wire import ApiError
from tests.support.hosts.diffs import HUNK


def checked_lines(pull, position):
    """The path, and the first and last line at the head."""
    if position.get("position_type") != "text":
        raise ApiError(400, "position[position_type] does not have a valid value", key="error")
    if any(position.get(name) != sha for name, sha in pull.diff_refs().items()):
        raise ApiError(400, '400 Bad request - Note {:position=>["is incomplete"]}')
    path, paths = position.get("new_path"), (position.get("old_path"), position.get("new_path"))
    files = (f for f in pull.files() if (f.previous_path or f.path, f.path) == paths)
    codes = {key: code for file in files for key, code in _line_codes(file)}
    ends = [end["line_code"] for end in position.get("line_range", {}).values()]
    line = position.get("old_line"), position.get("new_line")
    if line not in codes or not set(ends) <= set(codes.values()):
        raise ApiError(400, '400 Bad request - Note {:line_code=>["must be a valid line code"]}')
    return path, int(ends[0].rpartition("_")[2]) if ends else None, position["new_line"]


def _line_codes(file):
    """An added line has only a new number, and an unchanged one needs both."""
    digest = sha1(file.path.encode()).hexdigest()
    for line in (file.patch or "").split("\n"):
        if header := HUNK.match(line):
            old, new = int(header[1]), int(header[3])
        elif line[:1] == "+":
            yield (None, new), f"{digest}_{old}_{new}"
            new += 1
        elif line[:1] == "-":
            old += 1
        elif line[:1] == " ":
            yield (old, new), f"{digest}_{old}_{new}"
            old, new = old + 1, new + 1
