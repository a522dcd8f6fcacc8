"""Every format as the same thing: a header, and batches of text cells with line numbers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl

from ..graph.errors import NearkinError
from .columns import Layout, listed
from .delimited import SEPARATORS, Row, split_rows
from .files import File
from .header import HEAD_ROWS, Header, find_header, format_of, text_header
from .json_records import json_records
from .limits import MAX_COLUMNS, MAX_WORKBOOK_BYTES
from .options import Reading
from .report import Report

_BATCH_ROWS = 50_000
_BATCH_LENGTH = 8_000_000

Batches = Iterator[pl.DataFrame]


@dataclass(frozen=True)
class Grid:
    header: Header
    about: dict[str, str]  # the choices made, for the report
    # Gives "line" and a column for each role. Rows that it withholds go into the report.
    batches: Callable[[dict[str, int], Report], Batches]
    typed: bool = False  # the format has numbers of its own, which it spells with a point


def file_grid(file: File, layout: Layout, reading: Reading) -> Grid:
    readers = {"text": _delimited, "json": _json, "excel": _workbook, "parquet": _parquet}
    return readers[format_of(file, reading)](file, layout, reading)


def _delimited(file: File, layout: Layout, reading: Reading) -> Grid:
    header, encoding = text_header(file, layout, reading), file.encoding(reading)
    separator = header.separator or ","

    def batches(positions: dict[str, int], report: Report) -> Batches:
        rows = split_rows(file.lines(encoding), separator, file.name)
        return _batched(_below(header, rows, file.name, report), positions)

    about = {"encoding": encoding, "separator": SEPARATORS.get(separator, repr(separator))}
    return Grid(header, about, batches)


def _below(header: Header, rows: Iterable[Row], name: str, report: Report) -> Iterator[Row]:
    """The rows under the header, each at least as wide as it is."""
    width, separator = len(header.names), header.separator or ","
    for line, cells in rows:
        if line > header.line and len(cells) == width:
            yield line, cells
        elif line < header.line:
            report.read += 1
            report.skip("above the header")
        elif line == header.line:
            continue
        elif len(cells) == 1 and cells[0].strip() == "```":
            report.read += 1
            report.skip("code fence")
        elif not "".join(cells[width:]).strip():
            yield line, cells[:width] + [""] * (width - len(cells))
        elif width == 1:
            yield line, [separator.join(cells)]
        else:
            report.read += 1
            report.reject(name, line, "more cells than the header has", separator.join(cells))


def _batched(rows: Iterable[Row], positions: dict[str, int]) -> Batches:
    lines: list[int] = []
    columns: list[tuple[int, list[str]]] = [(i, []) for i in positions.values()]
    length = 0

    def taken() -> pl.DataFrame:
        texts = [_series(role, cells) for role, (_, cells) in zip(positions, columns, strict=True)]
        batch = pl.DataFrame([pl.Series("line", lines, pl.Int64), *texts])
        for held in (lines, *(cells for _, cells in columns)):
            held.clear()
        return batch

    for line, row in rows:
        lines.append(line)
        for i, cells in columns:
            cells.append(row[i])
            length += len(row[i])
        if len(lines) == _BATCH_ROWS or length > _BATCH_LENGTH:
            yield taken()
            length = 0
    if lines:
        yield taken()


def _series(name: str, cells: list[str]) -> pl.Series:
    try:
        return pl.Series(name, cells, pl.String)
    except UnicodeEncodeError:  # half of an emoji, as left by text that was cut to a length
        whole = [
            cell.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for cell in cells
        ]
        return pl.Series(name, whole, pl.String)


def _json(file: File, layout: Layout, reading: Reading) -> Grid:
    encoding, trial = file.encoding(reading), Report(file.name)
    seen: dict[str, str] = {}
    # Any record may bring a new name: in a UBI export, events can follow millions of queries.
    for _, record in json_records(file, encoding, trial):
        if len(seen) < MAX_COLUMNS and not record.keys() <= seen.keys():
            seen |= dict.fromkeys(record, "")
    if not seen:
        trial.refuse_if_mostly_bad()
    names = list(seen)

    def batches(positions: dict[str, int], report: Report) -> Batches:
        wanted = [names[i] for i in positions.values()]
        records = json_records(file, encoding, report)
        rows = ((line, [record.get(name, "") for name in wanted]) for line, record in records)
        return _batched(rows, {role: i for i, role in enumerate(positions)})

    about = {"format": "JSON", "encoding": encoding}
    return Grid(Header(names, layout.match(names, reading)), about, batches, typed=True)


def _workbook(file: File, layout: Layout, reading: Reading) -> Grid:
    import fastexcel

    content = file.start(MAX_WORKBOOK_BYTES)
    try:
        book = fastexcel.read_excel(content)
        names = book.sheet_names if reading.sheet is None else [reading.sheet]
        if not set(names) <= set(book.sheet_names):
            raise NearkinError(
                f"{file.name} has no sheet {reading.sheet!r}; found {listed(book.sheet_names)}. "
                "Pass one of them as --sheet."
            )
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in names
        }
    except fastexcel.FastExcelError as error:
        raise NearkinError(f"{file.name} is not a readable workbook. Save it again.") from error

    def rows(name: str) -> Iterator[Row]:
        return enumerate(map(list, sheets[name].fill_null("").iter_rows()), 1)

    headers = {
        name: find_header(list(islice(rows(name), HEAD_ROWS)), layout, reading) for name in names
    }
    fitting = [name for name in names if not layout.missing(headers[name].positions, reading)]
    if len(fitting) > 1:
        raise NearkinError(
            f"{file.name} has such a table on sheets {listed(fitting)}. Pass --sheet."
        )
    name = (fitting or names)[0]

    def batches(positions: dict[str, int], report: Report) -> Batches:
        return _batched(_below(headers[name], rows(name), file.name, report), positions)

    return Grid(headers[name], {"format": "Excel", "sheet": name}, batches)


def _parquet(file: File, layout: Layout, reading: Reading) -> Grid:
    return frame_grid(pl.read_parquet(file.start(-1)), layout, reading)


def frame_grid(frame: Any, layout: Layout, reading: Reading) -> Grid:
    if not isinstance(frame, pl.DataFrame):
        frame = pl.from_pandas(frame)

    def batches(positions: dict[str, int], report: Report) -> Batches:
        cells = [
            pl.nth(i).cast(pl.String).fill_null("").alias(role) for role, i in positions.items()
        ]
        yield frame.select(pl.int_range(1, pl.len() + 1).alias("line"), *cells)

    return Grid(Header(frame.columns, layout.match(frame.columns, reading)), {}, batches, True)
