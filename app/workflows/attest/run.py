"""The whole way from a shop's files to a served query model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ....graph.progress import say
from ....ingest.options import Reading, Source
from ....ingest.products import read_products
from ..searches import store_products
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
    # Read first: a mistake in the catalogue should not leave the log half dealt with.
    catalogue = None if products is None else read_products(products, shared)
    reports = workspace.searches.ingest(*logs, reading=reading, replace=replace)
    if catalogue:
        store_products(workspace.home, *catalogue)
        reports.append(catalogue[1])
    for line in (line for report in reports for line in report.lines()):
        say(line)
    read = [report.as_dict() for report in reports]
    return {"read": read, **workspace.attest.evaluate_and_train(training)}
