"""Queries to answer: a list with one a line, or a table with a query column."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ..graph.text import MAX_QUERY_LENGTH, normal_form
from . import names
from .columns import Column, Layout
from .files import NOT_TEXT, UNDECODED, File, files_in, name_of
from .header import format_of, text_header
from .options import AS_FOUND, Reading, Source
from .report import Report

if TYPE_CHECKING:
    from .table import Table

QUERIES = Layout(
    [
        Column("query", f"{names.QUERY}, label, text", required=True),
        Column("count", names.SEARCH_COUNT),
    ],
    order=("query", "count"),
    in_order=lambda rows: all(len(row) == 1 for row in rows),
)

Found = Iterator[tuple[str, int, str, int]]  # file, line, query, count


def read_queries(
    source: Source, reading: Reading = AS_FOUND
) -> tuple[list[tuple[str, int]], Report]:
    """Queries as typed, in order and with repeats, each with its count (1 if there is none)."""
    is_path = isinstance(source, str | os.PathLike)
    report, queries = Report(name_of(source) if is_path else "DataFrame"), []
    with ExitStack() as stack:
        files = files_in(source, stack) if is_path else []
        if len(files) == 1 and _is_list(files[0], reading):
            found = _listed(files[0], reading, report)
        else:
            # Polars is slow to import, and a list does without it.
            from .table import file_tables, open_tables

            tables = (
                file_tables(files, QUERIES, reading, report)
                if is_path
                else open_tables(source, QUERIES, reading, report, stack)
            )
            found = (row for table in tables for row in _tabled(table))
        for file, line, query, count in found:
            if len(normal_form(query)) > MAX_QUERY_LENGTH:
                report.reject(
                    file, line, f"the query is over {MAX_QUERY_LENGTH:,} characters", query
                )
            else:
                queries.append((query, count))
    report.loaded = len(queries)
    report.refuse_if_nothing_loaded()
    return queries, report


def _is_list(file: File, reading: Reading) -> bool:
    if format_of(file, reading) != "text" or reading.query_column or reading.separator:
        return False
    if file.suffix in (".csv", ".tsv"):
        return False
    header = text_header(file, QUERIES, reading)
    return reading.no_header or not (
        "query" in header.positions
        and (header.line == 1 or (header.line and len(header.positions) > 1))
    )


def _listed(file: File, reading: Reading, report: Report) -> Found:
    report.choose("format", "one query a line")
    for line, text in enumerate(file.lines(file.encoding(reading)), 1):
        report.read += 1
        if UNDECODED in text:
            report.reject(file.name, line, NOT_TEXT, text)
        elif query := text.strip():
            yield file.name, line, query, 1
        else:
            report.skip("blank row")


def _tabled(table: "Table") -> Found:
    import polars as pl

    from . import rows
    from .numbers import Numbers

    counts = Numbers(table, "count")
    for batch in table.batches():
        batch = table.skip(batch, pl.col("query").is_in(rows.NOTHING), "no query")
        batch = rows.with_counts(table, batch, counts)
        for line, query, events in batch.select("line", "query", "events").iter_rows():
            yield table.name, line, query, round(events)
