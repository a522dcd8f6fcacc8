"""The file of rows that an ingest could not load."""

from datetime import UTC, datetime

from ...ingest.report import Report
from ..home import Home


def keep_rejects(home: Home, report: Report) -> None:
    """Write the report's rejected rows into the workspace, and note where."""
    if report.rejected:
        path = home.folder / "rejects" / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.csv"
        path.parent.mkdir(exist_ok=True)
        report.write_rejects(path)
        report.note(f"The rejected rows are in {path}.")
