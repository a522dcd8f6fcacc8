"""Queries to answer: a list with one a line, or a table with a query column."""

import os
from collections.abc import Iterator
from contextlib import ExitStack

from . import names
from .columns import Column, Layout, name_key
from .files import NOT_TEXT, UNDECODED, File, files_in, name_of
from .header import format_of, text_header
from .limits import QUERY_TOO_LONG, is_too_long
from .options import AS_FOUND, Reading, Source
from .report import Report

# These can head a column of a table, but at the top of a list they are just queries.
_VAGUE_NAMES = ("q", "term", "phrase", "search", "label", "text")

QUERIES = Layout(
    [
        Column("query", f"{names.QUERY}, label, text", required=True),
        Column("count", names.SEARCH_COUNT),
    ],
    order=("query", "count"),
    in_order=lambda head: all(
        len(row) == 1 or (len(row) == 2 and row[1].isdecimal()) for row in head
    ),
)

Counted = tuple[str, int]


def read_queries(source: Source, reading: Reading = AS_FOUND) -> tuple[list[Counted], Report]:
    """Queries as typed, in order and with repeats, each with its count (1 if there is none)."""
    is_path = isinstance(source, str | os.PathLike)
    report = Report(name_of(source) if is_path else "DataFrame")
    with ExitStack() as stack:
        files = files_in(source, stack) if is_path else []
        if len(files) == 1 and _is_list(files[0], reading):
            queries = list(_listed(files[0], reading, report))
        else:
            # Polars is slow to import, and a list does without it.
            from .query_tables import tabled
            from .table import file_tables, open_tables

            tables = (
                file_tables(files, QUERIES, reading, report, stack)
                if is_path
                else open_tables(source, QUERIES, reading, report, stack)
            )
            queries = [query for table in tables for query in tabled(table)]
    report.loaded = len(queries)
    report.refuse_if_nothing_loaded()
    return queries, report


def _is_list(file: File, reading: Reading) -> bool:
    said_to_be_table = file.suffix in (".csv", ".tsv") or reading.query_column or reading.separator
    if said_to_be_table or format_of(file, reading) != "text":
        return False
    header = text_header(file, QUERIES, reading)
    if not header.line or "query" not in header.positions:
        return not (header.regular and header.separator == "\t")
    if len(header.positions) > 1:
        return False
    if name_key(header.names[header.positions["query"]]) in _VAGUE_NAMES:
        return True
    return not header.regular if len(header.names) > 1 else header.line > 1


def _listed(file: File, reading: Reading, report: Report) -> Iterator[Counted]:
    report.choose("format", "one query a line")
    report.choose("encoding", file.encoding(reading))
    for line, text in enumerate(file.lines(file.encoding(reading)), 1):
        report.read += 1
        if UNDECODED in text:
            report.reject(file.name, line, NOT_TEXT, text)
        elif is_too_long(text):
            report.reject(file.name, line, QUERY_TOO_LONG, text)
        elif query := text.strip():
            yield query, 1
        else:
            report.skip("blank row")
