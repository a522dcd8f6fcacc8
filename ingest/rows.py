"""Checks that several kinds of table share. Each returns the rows that pass."""

import polars as pl

from ..graph.errors import NearkinError
from .limits import MAX_COUNT, MAX_ID_LENGTH
from .numbers import Numbers
from .table import Table

TOTAL = r"(?i)^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|gesamtergebnis|total général)(?::.*)?$"
# What reports print where they have no value.
NOTHING = ["", "--", "(not set)", "(other)", "(not provided)"]

# Each has what shows the format, what every cell then looks like, and what the format added.
_NUMBER_FORMATS = [
    (r"^[0-9]+\.0$", r"^[0-9]+\.0$", r"\.0$"),
    (r"^[0-9]{1,3}[,\xa0][0-9]{3}", r"^[1-9][0-9]{0,2}([,\xa0][0-9]{3})*$", r"[,\xa0]"),
]
_EXPONENT = r"^([1-9])[.,]([0-9]+)[Ee]\+([0-9]{2})$"


def without_totals(table: Table, batch: pl.DataFrame, *roles: str) -> pl.DataFrame:
    """A totals row has its label in one of these columns and nothing in the others."""
    cells = [pl.col(role) for role in roles if table.has(role)]
    if len(cells) < 2:
        return batch
    labels = pl.sum_horizontal(cell.str.contains(TOTAL) for cell in cells)
    blanks = pl.sum_horizontal(cell.is_in([*NOTHING, "-"]) for cell in cells)
    return table.skip(batch, (labels == 1) & (blanks == len(cells) - 1), "totals row")


def in_locale(table: Table, batch: pl.DataFrame) -> pl.DataFrame:
    if not (wanted := table.reading.locale):
        return batch
    if not table.has("locale"):
        raise NearkinError(f"{table.name} has no 'locale' column. Leave out --locale.")
    return table.skip(batch, pl.col("locale").str.to_lowercase() != wanted.lower(), "other locale")


def with_ids(table: Table, batch: pl.DataFrame, role: str) -> pl.DataFrame:
    """Ids as they were before a spreadsheet took them for numbers, where that can be known."""
    cell = pl.col(role)
    if batch[role].str.contains(r"^[0-9A-Za-z_/:-]{0,500}$").all():  # the usual case, quickly
        return batch
    # ="007" is how an export keeps a spreadsheet from dropping the zeros.
    batch = batch.with_columns(cell.str.replace(r'^="(.*)"$', "$1").str.normalize("NFC"))
    # Only where the whole column is so: among other ids, "2.0" and "1,500" are themselves.
    for sign, column, excess in _NUMBER_FORMATS:
        if batch[role].str.contains(sign).any() and table.all_match(role, f"{column}|^$|{TOTAL}"):
            batch = batch.with_columns(cell.str.replace_all(excess, ""))
    if batch[role].str.contains(_EXPONENT).any():
        digits = cell.str.extract(_EXPONENT, 1) + cell.str.extract(_EXPONENT, 2)
        is_whole = digits.str.len_chars() == cell.str.extract(_EXPONENT, 3).cast(pl.Int32) + 1
        batch = table.reject(batch, ~is_whole, "a spreadsheet has rounded the id")
        batch = batch.with_columns(pl.coalesce(digits, cell).alias(role))
    batch = table.reject(batch, cell.str.contains(r'^\[".*"\]$'), "a list in place of one id")
    too_long = cell.str.len_chars() > MAX_ID_LENGTH
    return table.reject(batch, too_long, f"the id is over {MAX_ID_LENGTH:,} characters")


def as_prose(cell: pl.Expr) -> pl.Expr:
    """One spelling for accents and for spaces, whichever program saved the text."""
    return cell.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)


def with_counts(table: Table, batch: pl.DataFrame, counts: Numbers) -> pl.DataFrame:
    """Adds "events": the count as a number, or 1 where the table has no counts."""
    if not table.has("count"):
        return batch.with_columns(events=pl.lit(1.0))
    events = pl.col("events")
    batch = batch.with_columns(events=counts.of(batch))
    blank = float(table.has("action"))  # a click has no quantity, and is still a click
    batch = batch.with_columns(
        events=pl.when(pl.col("count").is_in([*NOTHING, "-"])).then(blank).otherwise(events)
    )
    batch = table.reject(batch, events.is_null(), "the count is not a number")
    batch = table.reject(batch, events < 0, "the count is negative")
    return table.reject(batch, events > MAX_COUNT, f"the count is over {MAX_COUNT:,}")
