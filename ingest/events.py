"""Rows that are events: what each action counts for, and the query that it followed."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from ..graph.errors import NearkinError
from .columns import name_key
from .limits import MAX_COUNT
from .options import ACTION_WEIGHTS
from .report import Report
from .table import Table

_MOST_REASONS = 30


def holds_only_queries(table: Table) -> bool:
    return not table.has("product")


def holds_events(table: Table) -> bool:
    """Events in the manner of User Behavior Insights (UBI), which name their query by id."""
    return (
        table.has("query id")
        and table.has("product")
        and (table.has("action") or not table.has("query"))
    )


def grouped(sources: list[list[Table]]) -> list[list[Table]]:
    """Where a source has only queries or only events, all the UBI sources become one."""
    if all(any(t.has(role) for t in tables) for tables in sources for role in ("query", "product")):
        return sources
    alone, together = [], []
    for tables in sources:
        if all(holds_only_queries(table) or holds_events(table) for table in tables):
            together += tables
        else:
            alone.append(tables)
    report = Report(" + ".join(dict.fromkeys(table.report.name for table in together)))
    for table in together:
        for what, choice in table.report.chosen.items():
            report.choose(what, choice)
        for note in table.report.notes:
            report.note(note)
    return [*alone, [replace(table, report=report) for table in together]]


def queries_by_id(tables: Sequence[Table]) -> pl.DataFrame:
    """The text of each "query id", as "typed". Where an id repeats, its last text stands."""
    known = [pl.DataFrame(schema={"query id": pl.String, "typed": pl.String})]
    for table in tables:
        if table.has("query") and (holds_only_queries(table) or holds_events(table)):
            for batch in table.scan("query id", "query"):
                named = batch.filter(pl.col("query id") != "", pl.col("query") != "")
                known.append(
                    named.select("query id", typed="query").unique("query id", keep="last")
                )
    return pl.concat(known).unique("query id", keep="last").sort("query id").rechunk()


def joined(table: Table, batch: pl.DataFrame, queries: pl.DataFrame) -> pl.DataFrame:
    """Fills in the query of each event that does not carry its own."""
    own = pl.col("query") if table.has("query") else pl.lit("")
    # Narrowed first, so that a batch does not cost as much as there are queries.
    places = queries["query id"].search_sorted(batch["query id"]).unique()
    nearby = queries[places.filter(places < len(queries))]
    batch = batch.join(nearby, on="query id", how="left", maintain_order="left")
    batch = batch.with_columns(query=pl.when(own != "").then(own).otherwise("typed"))
    return table.skip(batch, pl.col("query").is_null(), "event whose query is not in the files")


def weighted(table: Table, batch: pl.DataFrame) -> pl.DataFrame:
    """Adds "weight", and leaves out the actions that have none."""
    given = {**ACTION_WEIGHTS, **(table.reading.action_weights or {})}
    if not all(0 <= weight <= MAX_COUNT for weight in given.values()):
        raise NearkinError(f"Each --action-weight must be from 0 to {MAX_COUNT:,}.")
    by_key = {name_key(action): float(weight) for action, weight in given.items()}
    weights = {}
    for action, rows in batch["action"].value_counts(sort=True).iter_rows():
        weights[action] = by_key.get(name_key(action), 0.0)
        if not weights[action]:
            reason = f"action {action[:40]!r} has no --action-weight"
            if reason not in table.report.skips and len(table.report.skips) > _MOST_REASONS:
                reason = "other actions with no --action-weight"
            table.report.skip(reason, rows)
    weight = pl.col("action").replace_strict(weights, default=0.0, return_dtype=pl.Float64)
    return batch.with_columns(weight=weight).filter(pl.col("weight") > 0)
