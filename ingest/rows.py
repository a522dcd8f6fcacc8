"""Checks that several kinds of table share. Each returns the rows that pass."""

import polars as pl

from .limits import MAX_COUNT, MAX_ID_LENGTH
from .numbers import Numbers
from .table import Table

TOTAL = r"(?i)^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|gesamtergebnis|total général)(?::.*)?$"
# What reports print where they have no value.
NOTHING = ["", "--", "(not set)", "(other)", "(not provided)"]


def without_totals(table: Table, batch: pl.DataFrame, *roles: str) -> pl.DataFrame:
    """A totals row has its label in one of these columns and nothing in the others."""
    cells = [pl.col(role) for role in roles if table.has(role)]
    labels = pl.sum_horizontal(cell.str.contains(TOTAL) for cell in cells)
    blanks = pl.sum_horizontal(cell.is_in([*NOTHING, "-"]) for cell in cells)
    if len(cells) < 2:
        return batch
    return table.skip(batch, (labels == 1) & (blanks == len(cells) - 1), "totals row")


def in_locale(table: Table, batch: pl.DataFrame) -> pl.DataFrame:
    wanted = table.reading.locale
    if not wanted or not table.has("locale"):
        return batch
    return table.skip(batch, pl.col("locale").str.to_lowercase() != wanted.lower(), "other locale")


def with_ids(table: Table, batch: pl.DataFrame, role: str) -> pl.DataFrame:
    cell = pl.col(role)
    # ="007" is how an export keeps a spreadsheet from dropping the zeros.
    batch = batch.with_columns(cell.str.replace(r'^="(.*)"$', "$1").str.normalize("NFC"))
    too_long = cell.str.len_chars() > MAX_ID_LENGTH
    batch = table.reject(batch, too_long, f"the id is over {MAX_ID_LENGTH:,} characters")
    rounded = cell.str.contains(r"^[0-9][.,][0-9]+E\+[0-9]{2}$")
    return table.reject(batch, rounded, "a spreadsheet has rounded the id")


def with_counts(table: Table, batch: pl.DataFrame, counts: Numbers) -> pl.DataFrame:
    """Adds "events": the count as a number, or 1 where the table has no counts."""
    if not table.has("count"):
        return batch.with_columns(events=pl.lit(1.0))
    events = pl.col("events")
    batch = batch.with_columns(events=counts.of(batch))
    batch = batch.with_columns(
        events=pl.when(pl.col("count").is_in([*NOTHING, "-"])).then(0.0).otherwise(events)
    )
    batch = table.reject(batch, events.is_null(), "the count is not a number")
    batch = table.reject(batch, events < 0, "the count is negative")
    return table.reject(batch, events > MAX_COUNT, f"the count is over {MAX_COUNT:,}")
