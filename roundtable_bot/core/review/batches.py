"""What goes into one model call: a batch of patches to read, or a ballot with its evidence."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from roundtable_bot.core.reports import Place
from roundtable_bot.core.review.findings import Finding
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.submission import Panel, Submission, split_piece_id

FINDINGS_PER_VOTE = 25
MOST_CHANGED_FILES = 50
_FILE_NAME = re.compile(r"[\w./-]*\w")


class Batch:
    """The pieces of one call. The guidelines that they bring count towards its size."""

    def __init__(self, submission: Submission) -> None:
        self.submission = submission
        self.pieces: dict[str, None] = {}
        self._guidelines: set[str] = set()
        self._size = 0

    def add(self, pieces: Iterable[str]) -> bool:
        """Take all the pieces if they fit, or else none. An empty batch takes any."""
        submission, limit = self.submission, self.submission.batch_size
        new: dict[str, None] = {}
        guidelines: dict[str, int] = {}
        size = 0
        for piece in pieces:
            if piece not in self.pieces and piece not in new:
                new[piece], (path, index) = None, split_piece_id(piece)
                size += submission.readable[path].pieces[index]
                for guideline in submission.guidelines_for(path):
                    if guideline.digest not in self._guidelines:
                        guidelines[guideline.digest] = guideline.size
        if guidelines:
            # However long the guidelines are, they leave room for code.
            brought = sum(guidelines.values())
            size += brought if self.pieces else min(brought, limit // 2)
        if size and self.pieces and self._size + size > limit:
            return False
        self.pieces.update(new)
        self._guidelines.update(guidelines)
        self._size += size
        return True

    def add_one(self, piece: str, size: int, guidelines: frozenset[str]) -> bool:
        """Like `add`, but quicker, given the piece's size and the digests of its guidelines."""
        if piece in self.pieces:
            return True
        if not (self.pieces and guidelines <= self._guidelines):
            return self.add([piece])
        if size and self._size + size > self.submission.batch_size:
            return False
        self.pieces[piece] = None
        self._size += size
        return True


def batches(submission: Submission, groups: Iterable[Sequence[str]]) -> Iterator[tuple[str, ...]]:
    """Cut a run of pieces into calls. The pieces of one group stay together."""
    batch = Batch(submission)
    for group in groups:
        if not batch.add(group):
            yield tuple(batch.pieces)
            batch = Batch(submission)
            batch.add(group)
    if batch.pieces:
        yield tuple(batch.pieces)


def fits_one_call(submission: Submission) -> bool:
    batch = Batch(submission)
    return all(batch.add([piece]) for piece in submission.piece_ids)


def pieces_at(submission: Submission, place: Place) -> list[str]:
    """The pieces that show a place's lines, or else the nearest one. All of them for a file."""
    file = submission.readable.get(place.path or "")
    if file is None:
        return []
    if not (place.line and file.spans):
        return file.piece_ids
    start, end = place.line, place.end_line or place.line
    distances = [max(first - end, start - last, 0) for first, last in file.spans]
    nearest = min(distances)
    return [f"{at}:{file.path}" for at, distance in enumerate(distances) if distance == nearest]


class Evidence:
    """Chooses the pieces that voters see. A vote counts only for the code that it was shown."""

    def __init__(self, review: Review) -> None:
        self.review, self.submission = review, review.current
        self.is_whole_change = fits_one_call(self.submission)
        # Every voter asks for the same evidence, and so do findings in the same piece.
        self._chosen: dict[Hashable, tuple[str, ...]] = {}
        self._by_finding: dict[Hashable, tuple[str, ...]] = {}
        self._readings: dict[tuple[str, ...], frozenset[str]] = {}

    def for_ballot(self, findings: Iterable[Finding]) -> tuple[str, ...]:
        """In the change's order, so that a ballot can share the cached prompt of a reading."""
        wanted = {piece for pieces in set(map(self.for_finding, findings)) for piece in pieces}
        return tuple(piece for piece in self.submission.piece_ids if piece in wanted)

    def for_finding(self, finding: Finding) -> tuple[str, ...]:
        """Its own lines and what was read with them, and up to a batch more of related code."""
        if self.is_whole_change:
            return self.submission.piece_ids
        key = (finding.place, finding.read_in, finding.raised_at, *finding.wordings)
        if (pieces := self._by_finding.get(key)) is None:
            pieces = self._by_finding[key] = self._evidence(finding)
        return pieces

    def _evidence(self, finding: Finding) -> tuple[str, ...]:
        own = tuple(pieces_at(self.submission, finding.place))
        lines = own if finding.place.line else ()
        related, read = tuple(self._related(finding)), self._reading(finding.read_in)
        if read and read.issuperset((*own, *related)):
            # The usual case: all of it was in the call that raised it, so nothing must be left out.
            return finding.read_in
        key = (own, lines, finding.read_in, related)
        if key not in self._chosen:
            self._chosen[key] = self._choose(*key)
        return self._chosen[key]

    def _reading(self, pieces: tuple[str, ...]) -> frozenset[str]:
        """The pieces, if they are all still there and fit one call in any order. Otherwise none."""
        if pieces not in self._readings:
            costs = [self._costs[piece] for piece in pieces if piece in self._costs]
            size = sum(size for size, _ in costs)
            size += sum(each.size for each in self.submission.guidelines)
            fits = len(costs) == len(pieces) and size <= self.submission.batch_size
            self._readings[pieces] = frozenset(pieces if fits else ())
        return self._readings[pieces]

    def _choose(
        self, own: Sequence[str], lines: Sequence[str], read: Sequence[str], related: Sequence[str]
    ) -> tuple[str, ...]:
        costs = self._costs
        read_in = [piece for piece in read if piece in costs]
        first, second = Batch(self.submission), Batch(self.submission)
        # A place may span more than a call holds. Then the piece it was seen in comes first.
        for piece in (*([piece for piece in own if piece in read_in] or own)[:1], *lines, *read_in):
            first.add_one(piece, *costs[piece])
        # The rest of a very long place would only crowd out other evidence.
        rest = set(lines).difference(read_in)
        for piece in (*related, *read_in, *own):
            is_new = piece not in first.pieces and piece not in second.pieces and piece not in rest
            if is_new and not first.add_one(piece, *costs[piece]):
                second.add_one(piece, *costs[piece])
        return (*first.pieces, *second.pieces) or self.submission.piece_ids[:1]

    def _related(self, finding: Finding) -> Iterator[str]:
        for wording in finding.wordings:
            if wording.place.line:
                yield from pieces_at(self.submission, wording.place)
        text = " ".join(f"{wording.title} {wording.body}" for wording in finding.wordings)
        named = (path for name in _FILE_NAME.findall(text) for path in self._by_name.get(name, ()))
        # A fix, or the undoing of one, is in a file that has changed since.
        since = takewhile(lambda each: each[0] > finding.raised_at, self._last_changed)
        changed = (path for _, path in since)
        for path in dict.fromkeys((*named, *changed)):
            yield from self.submission.readable[path].piece_ids

    @cached_property
    def _costs(self) -> dict[str, tuple[int, frozenset[str]]]:
        """Each piece's size, and the digests of the guidelines that it brings."""
        costs = {}
        for path, file in self.submission.readable.items():
            guidelines = frozenset(each.digest for each in self.submission.guidelines_for(path))
            for piece, size in zip(file.piece_ids, file.pieces, strict=True):
                costs[piece] = (size, guidelines)
        return costs

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self.submission.readable:
            for name in {path, path.rpartition("/")[2]}:
                by_name.setdefault(name, []).append(path)
        return {name: paths[:MOST_CHANGED_FILES] for name, paths in by_name.items()}

    @cached_property
    def _last_changed(self) -> list[tuple[int, str]]:
        changes = self.review.changes
        latest = sorted((changes[path][-1], path) for path in self.submission.readable)
        return latest[::-1][:MOST_CHANGED_FILES]


def ballots(review: Review, panel: Panel) -> Iterator[list[Finding]]:
    """The findings to vote on, in groups that share their evidence or fit one batch with it."""
    submission = review.current
    findings = [found for found in review.findings_in(panel.phase) if found.on_ballot(submission)]
    findings.sort(key=lambda found: found.place.path or "")
    if submission.format == 1:
        yield from _by_file(review, findings)
    elif findings:
        evidence = Evidence(review)
        groups = [findings] if evidence.is_whole_change else _by_evidence(evidence, findings)
        yield from (part for group in groups for part in _in_parts(group))


def _by_evidence(evidence: Evidence, findings: list[Finding]) -> Iterator[list[Finding]]:
    group: list[Finding] = []
    batch, pieces = Batch(evidence.submission), None
    for finding in sorted(findings, key=lambda f: (f.place.path or "", f.place.line or 0)):
        last, pieces = pieces, evidence.for_finding(finding)
        if pieces != last and not batch.add(pieces):
            yield group
            group, batch = [], Batch(evidence.submission)
            batch.add(pieces)
        group.append(finding)
    yield group


def _by_file(review: Review, findings: list[Finding]) -> Iterator[list[Finding]]:
    """Format 1 cut ballots by whole files. Its turns' ids depend on that."""
    submission, path, used = review.current, None, 0
    group: list[Finding] = []
    for finding in findings:
        if path != (path := finding.place.path or ""):
            size = sum(submission.readable[path].pieces) if path in submission.readable else 0
            if group and used + size > submission.batch_size:
                yield from _in_parts(group)
                group, used = [], 0
            used += size
        group.append(finding)
    yield from _in_parts(group)


def _in_parts(group: list[Finding]) -> Iterator[list[Finding]]:
    return (group[at : at + FINDINGS_PER_VOTE] for at in range(0, len(group), FINDINGS_PER_VOTE))
