"""Packing the pieces of a change's patches into batches that each fit one model call."""

from collections.abc import Iterable, Iterator, Sequence

from roundtable_bot.core.reports import Place
from roundtable_bot.core.review.submission import Submission, split_piece_id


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
        new = {piece: split_piece_id(piece) for piece in pieces if piece not in self.pieces}
        guidelines = {
            guideline.digest: guideline.size
            for path in {path for path, _ in new.values()}
            for guideline in submission.guidelines_for(path)
            if guideline.digest not in self._guidelines
        }
        size = sum(guidelines.values())
        if not self.pieces:
            # However long the guidelines are, they leave room for code.
            size = min(size, limit // 2)
        size += sum(submission.readable[path].pieces[index] for path, index in new.values())
        if size and self.pieces and self._size + size > limit:
            return False
        self.pieces.update(dict.fromkeys(new))
        self._guidelines.update(guidelines)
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
