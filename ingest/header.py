"""What a file's first rows say: its format, its separator, and which row is the header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from ..graph.errors import NearkinError
from .columns import Layout, WrongKindError
from .delimited import NO_SEPARATOR, SEPARATORS, Row, split_lines
from .files import File
from .options import Reading

HEAD_ROWS = 100
_HEAD_LENGTH = 1_000_000
_HEAD_LINE_LENGTH = 200_000
# Past code fences and comments: an object's first key, or an array's first item.
_JSON_START = re.compile(r'(?:\s|```.*\n|//.*\n)*(?:\{\s*["}]|\[\s*(?:[{\["]|\]\s*$))')
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    names: list[str]
    positions: dict[str, int]  # by role
    line: int = 0  # 0 where the table has none
    separator: str | None = None
    regular: bool = False  # it has several cells, and most of the rows under it have as many


def format_of(file: File, reading: Reading) -> Literal["parquet", "workbook", "json", "text"]:
    """By content, since a ".csv" or ".xls" file is often something else."""
    start = file.start(4096)
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    with file.text(file.encoding(reading)) as stream:
        text = stream.read(4096).lstrip("\ufeff")
    is_binary = len(re.findall("[\x01-\x08\x0e-\x1a]", text)) > 100
    if is_binary or start.startswith(b"%PDF") or start[257:262] == b"ustar":
        raise WrongKindError(
            f"{file.name} is not text, Excel or Parquet. Unpack it, or export it as CSV."
        )
    return "json" if _JSON_START.match(text) else "text"


def text_header(file: File, layout: Layout, reading: Reading) -> Header:
    """The header under whichever separator makes the most sense of the first lines."""
    lines, length = [], 0
    for line in islice(file.lines(file.encoding(reading)), HEAD_ROWS):
        lines.append(line[:_HEAD_LINE_LENGTH])
        if (length := length + len(lines[-1])) > _HEAD_LENGTH:
            break
    told = _SEP_LINE.fullmatch(lines[0]) if lines else None
    given = reading.separator or (told and told[1])
    if given and (len(given) != 1 or given in '"\r\n'):
        raise NearkinError(f"{given!r} cannot separate columns. Pass one character as --separator.")

    def sense(header: Header) -> tuple[bool, bool, int, bool]:
        fits = not layout.missing(header.positions, reading)
        return fits and header.line > 0, header.regular, len(header.positions), fits

    headers = [
        find_header(
            split_lines(lines, separator, file.name)[bool(told) :], layout, reading, separator
        )
        for separator in ([given] if given else [NO_SEPARATOR, *SEPARATORS])
    ]
    return max(headers, key=sense)


def find_header(
    rows: Sequence[Row], layout: Layout, reading: Reading, separator: str | None = None
) -> Header:
    """The row that names the most columns, of those that name the needed ones if any does."""
    filled = [(line, [cell.strip() for cell in row]) for line, row in rows if "".join(row).strip()]
    if not filled:
        return Header([], {}, separator=separator)
    widths = [len(cells) for _, cells in filled]
    width = Counter(widths[::-1]).most_common(1)[0][0]
    numbered = [f"column {i + 1}" for i in range(width)]
    regular = _agree(width, widths)
    headless = Header(numbered, layout.by_order(width, reading), 0, separator, regular)
    if reading.no_header:
        return headless
    headers = [
        Header(cells, layout.match(cells, reading), line, separator, _agree(len(cells), widths[i:]))
        for i, (line, cells) in enumerate(filled)
        # A lone word far down, such as "search", is data. A header has a gap or a comment above.
        if len(cells) > 1
        or i == 0
        or filled[i - 1][0] < line - 1
        or filled[i - 1][1][0].startswith(("#", "`"))
    ]
    if fitting := [header for header in headers if not layout.missing(header.positions, reading)]:
        # Export details above the table ("Query,all") can name a column too, but not as many.
        return max(fitting, key=lambda header: (len(header.positions), header.regular))
    if not headers[0].positions and layout.in_order([cells for _, cells in filled]):
        return headless
    return max(headers, key=lambda header: (header.regular, len(header.positions)))


def _agree(width: int, widths: Sequence[int]) -> bool:
    return width > 1 and len(widths) > 1 and 3 * widths.count(width) >= 2 * len(widths)
