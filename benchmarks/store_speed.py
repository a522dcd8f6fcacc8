"""Loading and streaming the search graph, beside the usual Cypher for each.

    python -m benchmarks.store_speed [--scale 1] [--cpu]

The log is generated; scale 1 has about a million edges. Each side gets a new Neo4j of its own,
with the same settings and constraints, and both must end with the same graph.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from benchmarks.common import Race, print_races
from benchmarks.large_log import large_log
from nearkin.graph.local.server import LocalServer
from nearkin.graph.searches import Log, Pair
from nearkin.graph.store import schema, searches, sources
from nearkin.graph.store.database import Database

_THREE_MERGES = """
UNWIND $rows AS row
MERGE (q:Query {text: row[0]})
MERGE (p:Product {id: row[1]})
MERGE (q)-[e:LED_TO]->(p)
SET e.count = coalesce(e.count, 0) + row[2], q.count = coalesce(q.count, 0) + row[2]
"""
_ROW_PER_EDGE = "MATCH (q:Query)-[e:LED_TO]->(p:Product) RETURN q.text, p.id, e.count"
_STREAMS = 3  # the best counts, as the first also waits for Java's compiler


class Side(NamedTuple):
    load: Callable[[Database, Sequence[Pair]], object]
    stream: Callable[[Database], coo_array]


def races(scale: float = 1, cpu: bool = False) -> list[Race]:
    """With `cpu`, the clock is the CPU time of client and server, which suits a busy machine."""
    logs = large_log(scale).pairs, large_log(scale, day=1).pairs
    ours, our_graph = _run(Side(_load, _stream), logs, cpu)
    theirs, their_graph = _run(Side(_merge, _stream_rows), logs, cpu)
    if our_graph != their_graph:
        raise SystemExit(f"The graphs differ: {our_graph} and {their_graph}.")
    merges, clock = "UNWIND with three MERGEs", "; CPU time" if cpu else ""
    rows = [
        ("First load", merges, len(logs[0])),
        ("Adding a day's log", merges, len(logs[1])),
        ("Streaming into DGL", "a Cypher row per edge", our_graph["edges"]),
    ]
    return [
        Race(work, rival, our, their, f"{edges:,} generated edges{clock}")
        for (work, rival, edges), our, their in zip(rows, ours, theirs, strict=True)
    ]


def _run(side: Side, logs: Sequence[Sequence[Pair]], cpu: bool) -> tuple[list[float], dict]:
    import nearkin.models  # noqa: F401, I001  (it chooses torch for DGL)
    import dgl

    def into_dgl(counts: coo_array) -> None:
        graph = dgl.heterograph({("query", "led_to", "product"): (counts.row, counts.col)})
        assert graph.num_edges() == counts.nnz

    with _new_server() as server, closing(Database(server.connection())) as database:
        schema.prepare(database)

        def clock() -> float:
            java = sum(server.process().cpu_times()[:2])
            return time.process_time() + java if cpu else time.perf_counter()

        seconds = []
        for pairs in logs:
            start = clock()
            side.load(database, pairs)
            seconds.append(clock() - start)
        for _ in range(_STREAMS):
            start = clock()
            into_dgl(side.stream(database))
            seconds.append(clock() - start)
        return [*seconds[:2], min(seconds[2:])], schema.counts(database)


@contextmanager
def _new_server() -> Iterator[LocalServer]:
    with TemporaryDirectory() as folder:
        server = LocalServer(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


def _load(database: Database, pairs: Sequence[Pair]) -> None:
    sources.load(database, [Log(str(len(pairs)), "generated", pairs)])


def _stream(database: Database) -> coo_array:
    return searches.stream(database).counts.tocoo()


def _merge(database: Database, pairs: Sequence[Pair]) -> None:
    database.write_rows(None, _THREE_MERGES, [list(pair) for pair in pairs])


def _stream_rows(database: Database) -> coo_array:
    queries, products, rows, columns, counts = {}, {}, [], [], []
    for query, product, count in database.stream(_ROW_PER_EDGE):
        rows.append(queries.setdefault(query, len(queries)))
        columns.append(products.setdefault(product, len(products)))
        counts.append(count)
    return coo_array((np.array(counts, np.float64), (rows, columns)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--cpu", action="store_true", help="CPU time of client plus server")
    print_races(races(**vars(parser.parse_args())))
