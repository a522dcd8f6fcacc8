"""Rows of CSV and its kin, with their line numbers.

Polars' own CSV reader knows no line numbers, and an inch mark (`24" monitor`) can stop it. So the
standard library cuts the rows, and Polars takes over from there.
"""

import csv
from collections.abc import Iterable, Iterator

from ..graph.errors import NearkinError
from .limits import MAX_COLUMNS, MAX_RECORD_LENGTH

SEPARATORS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "pipe"}

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_LENGTH))


def split_rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    """Quotes that do not pair up are text, so that one stray quote cannot swallow later rows."""
    source = _Lines(lines)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    number, read_again = 1, 0
    while True:
        source.begin_row()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            read_again += source.keep_first_line()
            if read_again > 5 * MAX_RECORD_LENGTH:
                raise NearkinError(
                    f"{name}, line {number}: too many quotes are never closed. Export it again."
                ) from None
            cells = _loosely(source.taken[0], separator)
        yield number, cells
        number += len(source.taken)


def _loosely(line: str, separator: str) -> list[str]:
    return line.rstrip("\n").split(separator, MAX_COLUMNS)


class _Lines:
    """Lines that can be handed back when they turn out not to belong to the current row."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.taken: list[str] = []
        self._fresh = iter(lines)
        self._returned: list[str] = []
        self._length = 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if self._length > MAX_RECORD_LENGTH:
            raise StopIteration
        line = self._returned.pop() if self._returned else next(self._fresh)
        self.taken.append(line)
        self._length += len(line)
        return line

    def begin_row(self) -> None:
        self.taken, self._length = [], 0

    def keep_first_line(self) -> int:
        """Hand the others back. Returns how many characters will be read again."""
        self._returned += self.taken[:0:-1]
        del self.taken[1:]
        return self._length - len(self.taken[0])
