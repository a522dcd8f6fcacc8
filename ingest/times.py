"""The window that --since and --until choose, over times as exports spell them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, lru_cache

import polars as pl
from dateutil import parser

from ..graph.errors import NearkinError
from .options import Reading
from .table import Table

_DAY_AND_MONTH = r"^([0-9]{1,2})[/.-]([0-9]{1,2})[/.-][0-9]{2}"
_CLOCK = re.compile(r",? ([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?(?:\s?([AaPp])[Mm])?$")
_SINCE_1970 = re.compile(r"(?!20[0-9]{8,12}$)[0-9]{9,19}(\.[0-9]+)?")  # but not 202501311800
_SPREADSHEET_DAYS = re.compile(r"[0-9]{5}([.,][0-9]+)?")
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
        if not table.has("time"):
            raise NearkinError(
                f"{table.name} has no time column, which --since and --until need. "
                "Pass --time-column with a column's name."
            )
        self._table, self._bounds = table, bounds(table.reading)

    def within(self, batch: pl.DataFrame) -> pl.DataFrame:
        cells, seconds = batch["time"].to_list(), pl.col("seconds")
        known = {cell: self._moment(cell) for cell in set(cells)}
        moments = pl.Series("seconds", [known[cell] for cell in cells], pl.Float64)
        batch = batch.with_columns(moments)
        batch = self._table.reject(batch, seconds.is_null(), "the time is not a date")
        outside = ~seconds.is_between(*self._bounds)
        return self._table.skip(batch, outside, "outside --since and --until")

    def _moment(self, cell: str) -> float | None:
        if len(cell) > 64:
            return None
        try:
            if _SPREADSHEET_DAYS.fullmatch(cell):
                return _seconds(_SPREADSHEET_EPOCH + timedelta(days=float(cell.replace(",", "."))))
            if _SINCE_1970.fullmatch(cell):
                seconds = float(cell)
                while seconds > 1e11:  # milli-, micro- or nanoseconds
                    seconds /= 1000
                return seconds
            return self._written(cell)
        except (ValueError, ArithmeticError):
            return None

    def _written(self, cell: str) -> float:
        with suppress(ValueError):
            return _seconds(datetime.fromisoformat(cell.removesuffix(" UTC")))
        day_first = bool(re.match(_DAY_AND_MONTH, cell)) and self._day_first
        # The parser is slow and days repeat, so a plain time of day is added apart.
        if not (clock := _CLOCK.search(cell)):
            return _parsed(cell, day_first)
        hours, minutes, seconds = (int(part or 0) for part in clock.groups()[:3])
        if half := clock[4]:
            hours = hours % 12 + 12 * (half in "Pp")
        return _parsed(cell[: clock.start()], day_first) + 3600 * hours + 60 * minutes + seconds

    @cached_property
    def _day_first(self) -> bool:
        order = self._table.reading.date_order or self._settle()
        self._table.report.choose("date order", order)
        return order == "day-first"

    def _settle(self) -> str:
        cell = pl.col("time")
        first, second = (cell.str.extract(_DAY_AND_MONTH, i).cast(pl.Int32) for i in (1, 2))
        dotted = cell.str.contains(r"^[0-9]{1,2}\.") & (second <= 12)  # nobody dots month first
        signs = {"day-first": (first > 12) | dotted, "month-first": second > 12}
        orders, doubt = set(), None
        for batch in self._table.scan("time"):
            orders |= {order for order, sign in signs.items() if len(batch.filter(sign))}
            if not doubt and len(doubtful := batch.filter(first != second)):
                doubt = doubtful.row(0)
        if len(orders) == 1 or not doubt:
            return min(orders, default="day-first")
        raise NearkinError(
            f"{self._table.name}, line {doubt[0]}: {doubt[1]!r} could have the day or the month "
            "first. Pass --date-order day-first or --date-order month-first."
        )


@lru_cache(maxsize=10_000)
def _parsed(text: str, day_first: bool) -> float:
    # The parser fills in what is missing. Two different fillings expose a partial date.
    moment, other = (
        parser.parse(text, default=filling, dayfirst=day_first, tzinfos=_offset)
        for filling in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if moment != other:
        raise ValueError(text)
    return _seconds(moment)


def _offset(zone: str | None, seconds: int | None) -> int:
    """A zone's name alone, such as IST, can mean several offsets."""
    if zone and seconds is None:
        raise ValueError(zone)
    return seconds or 0
