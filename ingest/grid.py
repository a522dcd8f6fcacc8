"""What every format is turned into: a header, and batches of text cells with line numbers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from .delimited import Row
from .header import Header
from .report import Report

BATCH_ROWS = 50_000
_BATCH_LENGTH = 8_000_000

Batches = Iterator[pl.DataFrame]


@dataclass(frozen=True)
class Grid:
    header: Header
    about: dict[str, str]  # the choices made, for the report
    # From the position of each role, gives "line" and a column for each role. Rows that it
    # withholds are accounted for in the report.
    batches: Callable[[dict[str, int], Report], Batches]
    typed: bool = False  # the format has numbers of its own, which it spells with a point


def below(header: Header, rows: Iterable[Row], name: str, report: Report) -> Iterator[Row]:
    """The rows under the header, each as wide as it is."""
    width = len(header.names)
    for line, cells in rows:
        if line == header.line:
            continue
        if line < header.line or (len(cells) == 1 and cells[0].startswith("```")):
            report.read += 1
            report.skip("above the header" if line < header.line else "code fence")
        elif len(cells) == width:
            yield line, cells
        elif not "".join(cells[width:]).strip():
            yield line, cells[:width] + [""] * (width - len(cells))
        elif cells[-1].strip().lower() == "grand total":  # Google Analytics adds a cell for it
            report.read += 1
            report.skip("totals row")
        else:
            report.read += 1
            report.reject(name, line, "more cells than the header has", ", ".join(cells))


def batched(rows: Iterable[Row], positions: dict[str, int]) -> Batches:
    lines: list[int] = []
    picked: list[list[str]] = []
    length = 0
    for line, row in rows:
        lines.append(line)
        picked.append([row[i] for i in positions.values()])
        length += sum(map(len, picked[-1]))
        if len(lines) == BATCH_ROWS or length > _BATCH_LENGTH:
            yield _batch(lines, picked, positions)
            lines, picked, length = [], [], 0
    if lines:
        yield _batch(lines, picked, positions)


def _batch(lines: list[int], rows: list[list[str]], roles: Iterable[str]) -> pl.DataFrame:
    columns = (texts(role, [row[i] for row in rows]) for i, role in enumerate(roles))
    return pl.DataFrame([pl.Series("line", lines, pl.Int64), *columns])


def texts(name: str, cells: list[str]) -> pl.Series:
    try:
        return pl.Series(name, cells, pl.String)
    except UnicodeEncodeError:  # half of an emoji, as left by text that was cut to a length
        halves = (cell.encode("utf-16", "surrogatepass") for cell in cells)
        return pl.Series(name, [cell.decode("utf-16", "replace") for cell in halves], pl.String)
