"""The part of a review's prompts that is the same for every seat and both rounds."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from roundtable_bot.change.pieces import with_line_numbers
from roundtable_bot.core.reports import Place, rank
from roundtable_bot.core.review.batches import Batch, fits_one_call, pieces_at
from roundtable_bot.core.review.submission import PLANNING, split_piece_id
from roundtable_bot.core.text import digest
from roundtable_bot.render import render, render_parts
from roundtable_bot.reviews.guidelines import without_duplicates
from roundtable_bot.reviews.job import ReviewJob

LONGEST_DESCRIPTION = 20_000
MOST_OTHER_FILES = 200
EXCERPT_MARGIN = 4
LONGEST_EXCERPT = 40
LONGEST_LINE = 300
# A file of more pieces is not sent whole with each of them, which would take quadratic time.
MOST_REPEATS = 25


class Prompts:
    def __init__(self, job: ReviewJob) -> None:
        self.job = job
        self.planning = PLANNING in job.phases
        # Seats that read one batch ask for it together.
        self.material = lru_cache(maxsize=4)(lambda pieces: "".join(self.material_parts(pieces)))
        self.files = lru_cache(maxsize=4)(self._files)
        self._rules = [(set(paths), rule.rule) for rule, paths in job.rules if rule.rule]
        # Depends on all the untrusted text, so none of it can contain the delimiter.
        self.delimiter = digest(job.change.digest, job.description, repr(job.background))[:16]

    @cached_property
    def rules(self) -> str:
        config = self.job.trusted.config
        return render(
            "review/tasks.md",
            planning=self.planning,
            language=config.language,
            block_on=config.block_on,
            stricter=[
                rule
                for rule, _ in self.job.rules
                if rule.block_on and rank(rule.block_on) < rank(config.block_on)
            ],
        )

    def pieces_near(self, places: Iterable[Place]) -> tuple[str, ...]:
        """As many pieces as fit one call, preferring those that show the places."""
        submission = self.job.submission
        near = [piece for place in places for piece in pieces_at(submission, place)]
        batch = Batch(submission)
        for piece in near if near and not fits_one_call(submission) else submission.piece_ids:
            batch.add([piece])
        return tuple(piece for piece in submission.piece_ids if piece in batch.pieces)

    def size(self, pieces: Iterable[str]) -> int:
        files = self.job.submission.readable
        return sum(files[path].pieces[index] for path, index in map(split_piece_id, pieces))

    def with_cover_letter(self, pieces: tuple[str, ...]) -> tuple[str, ...]:
        letter = self.job.submission.readable.get(self.job.cover_path or "")
        return tuple(dict.fromkeys((*pieces, *letter.piece_ids))) if letter else pieces

    def _files(self, pieces: tuple[str, ...]) -> list[dict[str, str]]:
        """Whole patches, as command seats are promised."""
        paths = dict.fromkeys(split_piece_id(piece)[0] for piece in pieces)
        return [{"path": path, "patch": self.job.change.files[path].patch} for path in paths]

    def files_to_read(self, pieces: Sequence[str]) -> list[dict[str, str]]:
        """As `files`, for a review. A very large file comes only with its first piece."""
        parts = zip(pieces, map(split_piece_id, pieces), strict=True)
        sizes = self.job.pieces
        sent = (piece for piece, (path, at) in parts if not at or len(sizes[path]) <= MOST_REPEATS)
        return self.files(tuple(sent))

    def excerpt(self, place: Place) -> str:
        if not (place.path and place.line):
            return ""
        lines = self.job.change.after.lines(place.path) or []
        first = max(place.line - EXCERPT_MARGIN, 1)
        last = min((place.end_line or place.line) + EXCERPT_MARGIN, first + LONGEST_EXCERPT)
        shown = enumerate(lines[first - 1 : last], first)
        return "\n".join(f"{number} {line[:LONGEST_LINE]}" for number, line in shown)

    def material_parts(self, pieces: tuple[str, ...]) -> Iterator[str]:
        job = self.job
        parts = [split_piece_id(piece) for piece in pieces]
        paths = dict.fromkeys(path for path, _ in parts)
        others = [file for file in job.submission.files if file.path not in paths]
        guidelines = {each for path in paths for each in job.submission.guidelines_for(path)}
        rules = [([path for path in paths if path in own], rule) for own, rule in self._rules]
        return render_parts(
            "review/material.md",
            delimiter=self.delimiter,
            guidelines=without_duplicates(
                {g: text for g, text in job.guidelines.items() if g in guidelines}
            ),
            rules=[(matched, rule) for matched, rule in rules if matched],
            plan=job.plan,
            # A table's description holds its approved plan, of which nothing may be left out.
            description=job.description[: None if job.cover_path else LONGEST_DESCRIPTION],
            background=job.background,
            cover_path=job.cover_path,
            planning=self.planning,
            others=others[:MOST_OTHER_FILES],
            more=max(len(others) - MOST_OTHER_FILES, 0),
            patches=(
                {
                    "file": job.change.files[path],
                    "part": index + 1,
                    "parts": len(job.pieces[path]),
                    "text": with_line_numbers(job.pieces[path][index].patch),
                }
                for path, index in parts
            ),
        )
