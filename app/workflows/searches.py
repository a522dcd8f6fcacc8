"""Search logs and catalogues, from files into the graph and out again."""

from collections.abc import Sequence

from ...graph.errors import NearkinError
from ...graph.searches import Product
from ...graph.store import searches, sources
from ...ingest.options import AS_FOUND, Reading, Source
from ...ingest.products import read_products
from ...ingest.report import Report
from ...ingest.searches import read_logs
from ..home import Home
from .attest.serving import serve_catalogue
from .rejects import keep_rejects

_READ_AGAIN = "Stored in place of this file's earlier reading,"
_UNCHANGED = "Nothing changed: already stored"


class Searches:
    def __init__(self, home: Home) -> None:
        self._home = home

    def ingest(
        self,
        *logs: Source,
        reading: Reading = AS_FOUND,
        replace: bool = False,
        dry_run: bool = False,
    ) -> list[Report]:
        """Add the counts of each log that the graph lacks. `replace` takes all other logs out."""
        if not logs:
            raise NearkinError("No log was given. Name at least one file.")
        read = read_logs(logs, reading)
        if not dry_run:
            with self._home.locked():
                known = {s.id for s in self.sources() if s.state == "complete"}
                added = sources.load(self._home.database(), [log for log, _ in read], replace)
                for log, report in read:
                    outcome = "Stored"
                    if log.id in known:
                        outcome = _READ_AGAIN if log.id in added else _UNCHANGED
                    report.note(f"{outcome} as source {log.id}, with {len(log.pairs):,} pairs.")
                    keep_rejects(self._home, report)
        return [report for _, report in read]

    def ingest_products(
        self, catalogue: Source, *, reading: Reading = AS_FOUND, dry_run: bool = False
    ) -> Report:
        """Set titles, brands and availability. Answers follow at once, with no training."""
        products, report = read_products(catalogue, reading)
        if not dry_run:
            store_products(self._home, products, report)
        return report

    def sources(self) -> list[sources.Source]:
        """The logs in the graph, oldest first."""
        return sources.listed(self._home.database()) if self._home.has_database else []

    def remove(self, *ids: str) -> None:
        """Take these logs' counts back out. The model keeps them until it is trained again."""
        with self._home.locked():
            if unknown := set(ids) - {source.id for source in self.sources()}:
                raise NearkinError(
                    f"There is no source {min(unknown)!r}. `nearkin sources list` shows their ids."
                )
            sources.remove(self._home.database(), ids)

    def long_tail(self) -> list[tuple[int, int]]:
        """(a query's count, how many queries have it), from the largest count down."""
        return searches.long_tail(self._home.database())


def store_products(home: Home, products: Sequence[Product], report: Report) -> None:
    with home.locked():
        searches.describe(home.database(), products)
        serve_catalogue(home)
        keep_rejects(home, report)
