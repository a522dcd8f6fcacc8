"""The whole way from a shop's files to a served query model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ....graph.progress import say
from ....ingest.options import Reading, Source
from .options import Training

if TYPE_CHECKING:
    from ...workspace import Workspace


def run(
    workspace: "Workspace",
    logs: Sequence[Source],
    products: Source | None,
    reading: Reading,
    replace: bool,
    training: Training,
) -> dict[str, Any]:
    # The other flags describe the log's columns.
    shared = Reading(encoding=reading.encoding, locale=reading.locale)
    if products is not None:  # a mistake in the catalogue should not leave the log half dealt with
        workspace.searches.ingest_products(products, reading=shared, dry_run=True)
    reports = workspace.searches.ingest(*logs, reading=reading, replace=replace)
    if products is not None:
        reports.append(workspace.searches.ingest_products(products, reading=shared))
    for line in (line for report in reports for line in report.lines()):
        say(line)
    read = [report.as_dict() for report in reports]
    return {"read": read, **workspace.attest.evaluate_and_train(training)}
