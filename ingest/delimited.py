"""Rows of CSV and its kin, however untidy, with the line on which each starts."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from ..graph.errors import NearkinError
from .limits import MAX_COLUMNS, MAX_RECORD_LENGTH

SEPARATORS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "pipe"}
# For a table of one column, in which commas are text: a noncharacter, which no text holds.
NO_SEPARATOR = "\ufdd1"

# Past this many in a line, its cells would take far more memory than the line does.
_MOST_SEPARATORS = 1_000_000

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_LENGTH))


class Splitter:
    """Works through blocks of lines. The caller either has a block split, or passes over it."""

    def __init__(self, blocks: Iterable[list[str]], separator: str, name: str) -> None:
        self.line = 1
        self._blocks, self._separator, self._name = iter(blocks), separator, name
        self._pending: deque[str] = deque()
        self._read_again = 0

    def block(self) -> list[str]:
        """The lines that come next, or none at the end."""
        self._refill()
        return list(self._pending)

    def pass_over(self) -> None:
        self.line += len(self._pending)
        self._pending.clear()

    def split(self) -> Iterator[Row]:
        """The rows that start in the block. The last may end in a later one."""
        end = self.line + len(self._pending)
        while self.line < end:
            start = self.line
            yield start, self._row()

    def _row(self) -> list[str]:
        taken = [self._pending.popleft()]
        if '"' in taken[0] and taken[0].count(self._separator) < _MOST_SEPARATORS:
            lines = self._running_on(taken)
            reader = csv.reader(
                lines, delimiter=self._separator, skipinitialspace=True, strict=True
            )
            try:
                cells = next(reader)
            except csv.Error:
                # Quotes that do not pair up are text: one stray quote must not swallow later rows.
                self._hand_back(taken[1:])
            else:
                self.line += len(taken)
                return cells
        self.line += 1
        return taken[0].split(self._separator, MAX_COLUMNS)

    def _running_on(self, taken: list[str]) -> Iterator[str]:
        length = 0
        while True:
            yield taken[-1] + "\n"
            length += len(taken[-1]) + 1
            if length > MAX_RECORD_LENGTH or not self._refill():
                return
            taken.append(self._pending.popleft())

    def _hand_back(self, lines: list[str]) -> None:
        self._pending.extendleft(reversed(lines))
        self._read_again += sum(map(len, lines)) + len(lines)
        if self._read_again > 3 * MAX_RECORD_LENGTH:
            raise NearkinError(
                f"{self._name}, line {self.line}: too many quotes are left open. Export it again."
            )

    def _refill(self) -> bool:
        if not self._pending:
            self._pending.extend(next(self._blocks, ()))
        return bool(self._pending)


def split_lines(lines: list[str], separator: str, name: str) -> list[Row]:
    splitter = Splitter([lines], separator, name)
    return list(splitter.split()) if splitter.block() else []
