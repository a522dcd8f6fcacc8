"""The window that --since and --until choose, over times as exports spell them."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property

import polars as pl
from dateutil import parser

from ..graph.errors import NearkinError
from .options import Reading
from .table import Table

_DAY_AND_MONTH = r"^([0-9]{1,2})[/.-]([0-9]{1,2})[/.-][0-9]{2}"
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def bounds(reading: Reading) -> tuple[float, float]:
    """The window's first and last moments, in seconds since 1970."""
    since = _seconds(reading.since, time.min) if reading.since else float("-inf")
    until = _seconds(reading.until, time.max) if reading.until else float("inf")
    if since > until:
        raise NearkinError(f"--since {reading.since} is after --until {reading.until}. Swap them.")
    return since, until


def _seconds(moment: date, time_of_day: time = time.min) -> float:
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time_of_day)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


class Window:
    def __init__(self, table: Table) -> None:
        self._table = table
        if not table.has("time"):
            raise NearkinError(
                f"{table.name} has no time column, which --since and --until need. "
                "Pass --time-column with a column's name."
            )

    def within(self, batch: pl.DataFrame) -> pl.DataFrame:
        cells, seconds = batch["time"].to_list(), pl.col("seconds")
        known = {cell: self._moment(cell) for cell in set(cells)}
        batch = batch.with_columns(
            seconds=pl.Series([known[cell] for cell in cells], dtype=pl.Float64)
        )
        batch = self._table.reject(batch, seconds.is_null(), "the time is not a date")
        inside = seconds.is_between(*bounds(self._table.reading))
        return self._table.skip(batch, ~inside, "outside --since and --until")

    def _moment(self, cell: str) -> float | None:
        if len(cell) > 64:
            return None
        try:
            if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", cell):
                return _seconds(_SPREADSHEET_EPOCH + timedelta(days=float(cell)))
            if re.fullmatch(r"(?!(19|20)[0-9]{12}$)[0-9]{9,19}(\.[0-9]+)?", cell):
                seconds = float(cell)
                while seconds > 1e11:  # milli-, micro- or nanoseconds
                    seconds /= 1000
                return seconds
            return _seconds(self._written(cell))
        except (ValueError, ArithmeticError):
            return None

    def _written(self, cell: str) -> datetime:
        try:
            return datetime.fromisoformat(cell.removesuffix(" UTC"))
        except ValueError:
            day_first = bool(re.match(_DAY_AND_MONTH, cell)) and self._day_first
        # The parser fills in what is missing. Two different fillings expose a partial date.
        moment, other = (
            parser.parse(cell, datetime(year, month, 1), dayfirst=day_first)
            for year, month in ((2000, 1), (2004, 3))
        )
        if moment != other:
            raise ValueError(cell)
        return moment

    @cached_property
    def _day_first(self) -> bool:
        order = self._table.reading.date_order or self._settle()
        self._table.report.choose("date order", order)
        return order == "day-first"

    def _settle(self) -> str:
        first, second = (
            pl.col("time").str.extract(_DAY_AND_MONTH, group).cast(pl.Int32) for group in (1, 2)
        )
        orders, doubt = set(), None
        for batch in self._table.scan("time"):
            if len(
                batch.filter(
                    (first > 12) | (first.is_not_null() & pl.col("time").str.contains(r"^\d+\."))
                )
            ):
                orders.add("day-first")
            if len(batch.filter(second > 12)):
                orders.add("month-first")
            if not doubt and len(doubtful := batch.filter(first != second)):
                doubt = doubtful.row(0)
        if len(orders) == 1 or not doubt:
            return min(orders, default="day-first")
        raise NearkinError(
            f"{self._table.name}, line {doubt[0]}: {doubt[1]!r} could have the day or the month "
            "first. Pass --date-order day-first or --date-order month-first."
        )
