"""Queries from a table, such as an analytics tool's report of searches with no results."""

import re

import polars as pl

from . import rows
from .limits import QUERY_TOO_LONG, is_too_long
from .numbers import Numbers
from .table import Table


def tabled(table: Table) -> list[tuple[str, int]]:
    counts, queries = Numbers(table, "count"), []
    query = pl.col("query")
    for batch in table.batches():
        batch = table.skip(batch, query.is_in(rows.NOTHING), "no query")
        batch = table.skip(batch, query.str.contains("^(Total: .+|Grand [Tt]otal)$"), "totals row")
        too_long = pl.Series([is_too_long(text) for text in batch["query"]], dtype=pl.Boolean)
        batch = table.reject(batch, pl.lit(too_long), QUERY_TOO_LONG)
        batch = rows.with_counts(table, batch, counts)
        queries += batch.select(query, pl.col("events").round().cast(pl.Int64)).rows()
    for end in (-1, 0):
        if table.has("count") and len(queries) > 1 and _is_total(queries[end], queries):
            table.report.skip("totals row")
            del queries[end]
    return queries


def _is_total(row: tuple[str, int], queries: list[tuple[str, int]]) -> bool:
    """People do search for "total". Only a totals row counts as much as all the others."""
    text, count = row
    others = sum(count for _, count in queries) - count
    is_sum = count == others > 1 if text.islower() else count >= others > 1
    return is_sum and bool(re.match(rows.TOTAL, text))
