"""Text in a CSV cell that a spreadsheet will not run as a formula."""

import re

# Spreadsheets look past leading white space. A leading apostrophe is guarded too, so that
# removing one is never in doubt.
_NEEDS_GUARD = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|['\t\r\n]")


def as_cell(text: str) -> str:
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def from_cell(cell: str) -> str:
    """The text that `as_cell` was given."""
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell, 1) else cell
