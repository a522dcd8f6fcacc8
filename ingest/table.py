"""The one way in for every table: text columns under their roles, with every row accounted for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import polars as pl

from ..graph.errors import NearkinError
from .columns import Column, Layout, WrongKindError
from .files import GUESSED, GUESSED_NOTE, NOT_TEXT, UNDECODED, File, files_in, name_of
from .frames import frame_grid, parquet_grid
from .grid import Grid
from .header import format_of
from .options import AS_FOUND, Reading, Source
from .report import Report
from .text_grids import delimited_grid, json_grid
from .workbooks import workbook_grid

_PADDING = " \t\n\r\x0b\x0c\x00\xa0\u2009\u200b\u202f\u3000\ufeff"


@dataclass
class Table:
    name: str
    grid: Grid
    positions: dict[str, int]  # by role
    reading: Reading
    report: Report
    file: File | None = None
    _matched: dict[tuple[str, str], bool] = field(default_factory=dict)

    def has(self, role: str) -> bool:
        return role in self.positions

    def heading(self, role: str) -> str:
        return self.grid.header.names[self.positions[role]]

    def batches(self) -> Iterator[pl.DataFrame]:
        """Line numbers, and trimmed text for each role. The caller accounts for these rows."""
        cells = pl.exclude("line")
        is_header = pl.all_horizontal(pl.col(role) == self.heading(role) for role in self.positions)
        for batch in self.grid.batches(self.positions, self.report):
            self.report.read += len(batch)
            batch = batch.with_columns(cells.str.strip_chars(_PADDING))
            batch = self.skip(batch, pl.all_horizontal(cells == ""), "blank row")
            if self.grid.header.line and len(self.positions) > 1:
                batch = self.skip(batch, is_header, "repeated header")
            yield self.reject(batch, pl.any_horizontal(cells.str.contains(UNDECODED)), NOT_TEXT)

    def scan(self, *roles: str) -> Iterator[pl.DataFrame]:
        """A look ahead through whole columns, which leaves the report as it is."""
        positions = {role: self.positions[role] for role in roles}
        for batch in self.grid.batches(positions, Report(self.name)):
            yield batch.with_columns(pl.exclude("line").str.strip_chars(_PADDING))

    def all_match(self, role: str, pattern: str) -> bool:
        if (role, pattern) not in self._matched:
            matches = (batch[role].str.contains(pattern).all() for batch in self.scan(role))
            self._matched[role, pattern] = all(matches)
        return self._matched[role, pattern]

    def skip(self, batch: pl.DataFrame, where: pl.Expr, reason: str) -> pl.DataFrame:
        kept = batch.remove(where)
        self.report.skip(reason, len(batch) - len(kept))
        return kept

    def reject(self, batch: pl.DataFrame, where: pl.Expr, reason: str) -> pl.DataFrame:
        bad = batch.filter(where)
        if bad.is_empty():
            return batch
        shown = [
            pl.col(role).str.head(200)
            for role in sorted(self.positions, key=self.positions.__getitem__)
        ]
        for line, row in bad.select("line", pl.concat_str(shown, separator=", ")).iter_rows():
            self.report.reject(self.name, line, reason, row)
        return batch.remove(where)

    def content(self) -> Iterator[bytes]:
        """The bytes by which this table is known, whatever its name or compression."""
        if self.file:
            return self.file.blocks()
        return (batch.write_csv().encode() for batch in self.scan(*self.positions))


def source_name(source: Source) -> str:
    return name_of(source) if isinstance(source, str | os.PathLike) else "DataFrame"


def open_tables(
    source: Source, layout: Layout, reading: Reading, report: Report, stack: ExitStack
) -> list[Table]:
    if not isinstance(source, str | os.PathLike):
        return [_table("DataFrame", frame_grid(source, layout, reading), layout, reading, report)]
    return file_tables(files_in(source, stack), layout, reading, report, stack)


def file_tables(
    files: Sequence[File], layout: Layout, reading: Reading, report: Report, stack: ExitStack
) -> list[Table]:
    """Of several files in a folder or an archive, those that have the needed columns."""
    tables, misfits = [], []
    for file in files:
        try:
            tables.append(file_table(file, layout, reading, report, stack))
        except WrongKindError as error:
            misfits.append(error)
            report.note(f"Left out {file.name}, which lacks the needed columns.")
    if not tables:
        raise misfits[0] if misfits else NearkinError(f"{report.name} holds no files. Check it.")
    return tables


def file_table(
    file: File, layout: Layout, reading: Reading, report: Report, stack: ExitStack
) -> Table:
    if (kind := format_of(file, reading)) == "parquet":
        grid = parquet_grid(file.name, file.on_disk(stack), layout, reading)
    else:
        grids = {"text": delimited_grid, "json": json_grid, "workbook": workbook_grid}
        grid = grids[kind](file, layout, reading)
    return _table(file.name, grid, layout, reading, report, file)


def _table(
    name: str,
    grid: Grid,
    layout: Layout,
    reading: Reading,
    report: Report,
    file: File | None = None,
) -> Table:
    header = grid.header
    if not header.names:
        raise WrongKindError(f"{name} is empty. Check the export that made it.")
    layout.require(name, header.names, header.positions, reading)
    for what, choice in grid.about.items():
        report.choose(what, choice)
    if grid.about.get("encoding") == GUESSED and not reading.encoding:
        report.note(GUESSED_NOTE)
    layout.describe(header.names, header.positions, reading, report)
    return Table(name, grid, dict(header.positions), reading, report, file)


def read_table(
    source: Source,
    required: Sequence[str],
    optional: Sequence[str] = (),
    reading: Reading = AS_FOUND,
) -> tuple[list[tuple[int, dict[str, str]]], Report]:
    """Each row's line number, and its trimmed text under the given names ("" where absent)."""
    names = [*required, *optional]
    layout = Layout([Column(name, name, name in required) for name in names])
    report, rows = Report(source_name(source)), []
    with ExitStack() as stack:
        for table in open_tables(source, layout, reading, report, stack):
            for batch in table.batches():
                for row in batch.iter_rows(named=True):
                    rows.append((row["line"], {name: row.get(name, "") for name in names}))
    report.loaded = len(rows)
    report.refuse_if_mostly_bad()
    return rows, report
