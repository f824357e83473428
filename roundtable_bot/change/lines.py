"""The lines of a text that may be 100 MB long, without an object in memory for each of them."""

import re
from array import array
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain
from typing import Any, overload

_BLOCK_CHARACTERS = 1 << 18
_BLOCK_LINES = 4096


def blocks(text: str, start: int = 0, end: int | None = None, overlap: int = 0) -> Iterator[str]:
    """`text[start:end]` in parts of whole lines, which overlap by `overlap` characters."""
    end = len(text) if end is None else end
    while start < end:
        stop = text.find("\n", start + _BLOCK_CHARACTERS, end) + 1 or end
        yield text[start : text.find("\n", stop - 1 + overlap, end) + 1 or end]
        start = stop


def lines_of(block: str) -> list[str]:
    """Lines as git counts them, without their LF."""
    lines = block.split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


class FileLines(Sequence[str]):
    """The lines of UTF-8 bytes, decoded on demand, without their LF or a byte order mark."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._offsets = array("Q", [len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0])
        self._offsets.extend(found.end() for found in re.finditer(b"\n", data))
        if self._offsets[-1] < len(data):
            self._offsets.append(len(data))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        wanted = range(len(self))[index]
        if isinstance(wanted, int):
            return self._between(wanted, wanted + 1)[0]
        if wanted and wanted.step == 1:
            return self._between(wanted.start, wanted.stop)
        return [self[number] for number in wanted]

    def __iter__(self) -> Iterator[str]:
        starts = range(0, len(self), _BLOCK_LINES)
        return chain.from_iterable(self[start : start + _BLOCK_LINES] for start in starts)

    def text(self) -> str:
        return str(memoryview(self._data)[self._offsets[0] :], "utf-8", "replace")

    def _between(self, start: int, stop: int) -> list[str]:
        block = self._data[self._offsets[start] : self._offsets[stop]]
        return lines_of(block.decode(errors="replace"))


class LineNumbers(Set[int]):
    """A set of numbers, kept as runs."""

    def __init__(self, ascending: Iterable[int] = ()) -> None:
        self._starts: list[int] = []
        self._stops: list[int] = []
        self._count = 0
        for number in ascending:
            if self._stops and self._stops[-1] == number:
                self._stops[-1] += 1
            else:
                self._starts.append(number)
                self._stops.append(number + 1)
            self._count += 1

    def __contains__(self, number: object) -> bool:
        if not isinstance(number, int):
            return False
        run = bisect_right(self._starts, number) - 1
        return run >= 0 and number < self._stops[run]

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(map(range, self._starts, self._stops))

    def __len__(self) -> int:
        return self._count

    def __hash__(self) -> int:
        return self._hash()

    @classmethod
    def _from_iterable(cls, numbers: Iterable[Any]) -> frozenset[Any]:
        """What `&`, `|` and `-` return."""
        return frozenset(numbers)
