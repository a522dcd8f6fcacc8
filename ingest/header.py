"""What a file's first rows say: its format, its separator, and which row is the header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..graph.errors import NearkinError
from .columns import Layout
from .delimited import SEPARATORS, Row, split_rows
from .files import File
from .options import Reading

HEAD_ROWS = 100
_HEAD_LENGTH = 1_000_000
# Past code fences and comments: an object's first key, or an array's first item.
_JSON_START = re.compile(r'(?:\s|```.*\n|//.*\n)*(?:\{\s*["}]|\[\s*(?:[{\["]|\]\s*$))')
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    names: list[str]
    positions: dict[str, int]  # by role
    line: int = 0  # 0 where the table has none
    separator: str | None = None


def format_of(file: File, reading: Reading) -> Literal["parquet", "excel", "json", "text"]:
    """By content, since a ".csv" or ".xls" file is often something else."""
    start = file.start(4096)
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "excel"
    text = start.decode(file.encoding(reading), errors="replace").lstrip("\ufeff")
    if (
        start.startswith(b"%PDF")
        or len(re.findall("[\x01-\x08\x0e-\x1a]", text)) > 8
        or start[257:262] == b"ustar"
    ):
        raise NearkinError(
            f"{file.name} is not text, Excel or Parquet. Unpack it, or export it as CSV."
        )
    return "json" if _JSON_START.match(text) else "text"


def text_header(file: File, layout: Layout, reading: Reading) -> Header:
    """The header under whichever separator makes the most sense of the first lines."""
    lines, length = [], 0
    for line in file.lines(file.encoding(reading)):
        lines.append(line)
        length += len(line)
        if len(lines) == HEAD_ROWS or length > _HEAD_LENGTH:
            break
    told = _SEP_LINE.fullmatch(lines[0]) if lines else None
    given = reading.separator or (told and told[1])
    if given and (len(given) != 1 or given in '"\r\n'):
        raise NearkinError(f"{given!r} cannot separate columns. Pass one character as --separator.")

    def attempt(separator: str) -> tuple[tuple[bool, int, int], Header]:
        rows = list(split_rows(lines, separator, file.name))
        header = find_header(rows, layout, reading, separator)
        fits = not layout.missing(header.positions, reading)
        agreeing = sum(len(cells) == len(header.names) > 1 for _, cells in rows)
        return (fits, len(header.positions), agreeing), header

    return max(map(attempt, [given] if given else SEPARATORS), key=lambda tried: tried[0])[1]


def find_header(
    rows: Sequence[Row], layout: Layout, reading: Reading, separator: str | None = None
) -> Header:
    """The first row that names the needed columns; failing that, the one that comes closest."""
    filled = [(line, [cell.strip() for cell in row]) for line, row in rows if "".join(row).strip()]
    if not filled:
        return Header([], {}, separator=separator)
    width = Counter(len(cells) for _, cells in filled[::-1]).most_common(1)[0][0]
    numbered = [f"column {i + 1}" for i in range(width)]
    headless = Header(numbered, layout.by_order(width, reading), 0, separator)
    if reading.no_header:
        return headless
    headers = [Header(row, layout.match(row, reading), line, separator) for line, row in filled]
    fitting = [header for header in headers if not layout.missing(header.positions, reading)]
    if fitting:
        # Export details above the table ("Query: all") can name a column too, but not as many.
        return max(fitting, key=lambda header: len(header.positions))
    if not headers[0].positions and layout.in_order([cells for _, cells in filled]):
        return headless
    return max(headers, key=lambda header: (len(header.names) == width, len(header.positions)))
