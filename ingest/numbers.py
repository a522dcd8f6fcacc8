"""Numbers as people spell them. "1,204" means what the rest of its column says it does."""

from functools import cached_property

import polars as pl

from ..graph.errors import NearkinError
from .table import Table

_MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal mark, thousands mark


def spelled(cell: pl.Expr, decimal: str) -> pl.Expr:
    """The cell's value under one spelling, or null if it is no number in that spelling."""
    point, thousands = _MARKS[decimal]
    mark = f"[{thousands} '\u2019]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{2}})*(?:{mark}[0-9]{{3}})+"
    pattern = rf"^[+-]?(?:(?:{whole})(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:[eE][+-]?[0-9]+)?$"
    cell = cell.str.normalize("NFKC").str.replace("\u2212", "-")
    plain = cell.str.replace_all(mark, "").str.replace(point, ".", literal=True)
    return pl.when(cell.str.contains(pattern)).then(plain.cast(pl.Float64, strict=False))


class Numbers:
    """Reads one column. The whole of it is consulted only once a cell has a point or a comma."""

    def __init__(self, table: Table, role: str) -> None:
        self._table, self._role = table, role

    def of(self, batch: pl.DataFrame) -> pl.Series:
        cells = batch[self._role]
        if cells.str.contains("^[0-9]*$").all():
            return cells.cast(pl.Float64, strict=False)
        decimal = self._decimal if cells.str.contains("[0-9][.,]|[.,][0-9]").any() else "point"
        return batch.select(spelled(pl.col(self._role), decimal)).to_series()

    @cached_property
    def _decimal(self) -> str:
        decimal = self._table.reading.decimal or self._settle()
        self._table.report.choose("decimal mark", decimal)
        return decimal

    def _settle(self) -> str:
        cell, point, comma = pl.col(self._role), pl.col("point"), pl.col("comma")
        points = commas = bare = 0
        doubts: dict[str, tuple[int, str]] = {}  # the first doubtful cell with each mark
        for batch in self._table.scan(self._role):
            batch = batch.with_columns(**{name: spelled(cell, name) for name in _MARKS})
            points += len(batch.filter(point.is_not_null() & comma.is_null()))
            commas += len(batch.filter(comma.is_not_null() & point.is_null()))
            bare += len(batch.filter(point == comma))
            for mark in ".,":
                doubtful = batch.filter(point != comma, cell.str.contains(mark, literal=True))
                if len(doubtful):
                    doubts.setdefault(mark, doubtful.select("line", cell).row(0))
        if points != commas or not doubts:
            return "comma" if commas > points else "point"
        if len(doubts) == 1 and (decimal := self._by_format(next(iter(doubts)), bare > 0)):
            return decimal
        line, text = min(doubts.values())
        raise NearkinError(
            f"{self._table.name}, line {line}: {text!r} could have a decimal mark or a thousands "
            "mark. Pass --decimal point or --decimal comma."
        )

    def _by_format(self, mark: str, among_whole_numbers: bool) -> str | None:
        """Semicolons separate the cells where the comma is the decimal mark, and commas do not."""
        separator = self._table.grid.header.separator
        if self._table.grid.typed:
            return "point"
        if separator == ";":
            return "comma" if mark == "." else None
        if mark == ",":
            return "point" if separator == "," or among_whole_numbers else None
        return "point" if separator == "," and not among_whole_numbers else None
