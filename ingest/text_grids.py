"""The grids of the formats that are text: CSV and its kin, and JSON."""

import polars as pl

from .columns import Layout
from .delimited import NO_SEPARATOR, SEPARATORS, Splitter
from .files import File
from .grid import Batches, Grid, batched, below, texts
from .header import Header, text_header
from .json_records import json_records
from .limits import MAX_COLUMNS
from .options import Reading
from .report import Report


def delimited_grid(file: File, layout: Layout, reading: Reading) -> Grid:
    """Polars' reader is many times faster, but knows no line numbers and trips on `24" monitor`.

    So it gets the blocks in which each line is one tidy row, and the splitter gets the rest.
    """
    header, encoding = text_header(file, layout, reading), file.encoding(reading)
    separator, width = header.separator or ",", len(header.names)

    def batches(positions: dict[str, int], report: Report) -> Batches:
        splitter = Splitter(file.line_blocks(encoding), separator, file.name)
        while block := splitter.block():
            if splitter.line > header.line and _is_tidy(block, separator, width):
                yield _tidy_batch(block, separator, width, positions, splitter.line)
                splitter.pass_over()
            else:
                yield from batched(below(header, splitter.split(), file.name, report), positions)

    named = {**SEPARATORS, NO_SEPARATOR: "none"}.get(separator, repr(separator))
    return Grid(header, {"encoding": encoding, "separator": named}, batches)


def _is_tidy(block: list[str], separator: str, width: int) -> bool:
    if separator not in SEPARATORS or not 1 < width <= 500:
        return False
    cell = f'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
    row = f"^{cell}(?:[{separator}]{cell}){{{width - 1}}}$"
    return pl.Series(block, dtype=pl.String).str.contains(row).all()


def _tidy_batch(
    block: list[str], separator: str, width: int, positions: dict[str, int], first_line: int
) -> pl.DataFrame:
    header = separator.join(map(str, range(width)))
    content = "\n".join([header, *block, ""]).encode()
    wanted = sorted(positions.values())
    cells = pl.read_csv(content, separator=separator, infer_schema=False, columns=wanted)
    return cells.select(
        pl.int_range(first_line, first_line + pl.len(), dtype=pl.Int64).alias("line"),
        *(pl.col(str(i)).fill_null("").alias(role) for role, i in positions.items()),
    )


def json_grid(file: File, layout: Layout, reading: Reading) -> Grid:
    encoding, trial = file.encoding(reading), Report(file.name)
    seen: dict[str, str] = {}
    # Any record may bring a new name: in a UBI export, events can follow millions of queries.
    for _, record in json_records(file, encoding, trial):
        if len(seen) < MAX_COLUMNS and not record.keys() <= seen.keys():
            seen |= dict.fromkeys(record, "")
    if not seen:
        trial.refuse_if_mostly_bad()
    keys = list(seen)
    names = texts("", keys).to_list()

    def batches(positions: dict[str, int], report: Report) -> Batches:
        wanted = [keys[i] for i in positions.values()]
        records = json_records(file, encoding, report)
        rows = ((line, [record.get(name, "") for name in wanted]) for line, record in records)
        return batched(rows, {role: i for i, role in enumerate(positions)})

    about = {"format": "JSON", "encoding": encoding}
    return Grid(Header(names, layout.match(names, reading)), about, batches, typed=True)
