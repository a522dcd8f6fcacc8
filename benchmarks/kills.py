"""Kill an ingest, or its Neo4j, at random points; run it again; compare with the file.

    python -m benchmarks.kills [--kills 20] [--seed 0]

Each round swaps one generated log for another with --replace, so a kill may land in the removal
or in the load. Batches are made small, so that a short log takes many transactions.
"""

import argparse
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import print_table
from nearkin.app import Workspace
from nearkin.graph.searches import Pair
from nearkin.graph.store import sources
from nearkin.ingest.sample_shop import sample_shop

BATCH = 100
_COMMAND = (
    f"from nearkin.graph.store import sources; sources.BATCH = {BATCH}\n"
    "from nearkin.app.cli import main; main()"
)
_SERVER_EVERY = 5  # rounds
_WORK_LEFT = """
RETURN COUNT { MATCH (b:LogBatch) WHERE b.source = $old AND size(b.pairs) > 20 }
       - COUNT { MATCH (b:LogBatch) WHERE b.source <> $old }
"""


def kill_rounds(workspace: Workspace, kills: int, seed: int) -> list[list[object]]:
    rng, rows = random.Random(seed), []
    shops = [sample_shop(2_000, seed=n) for n in range(2)]
    logs = [shop.write(workspace.folder / str(n))[0] for n, shop in enumerate(shops)]
    sources.BATCH = BATCH
    workspace.searches.ingest(logs[0])
    for number in range(1, kills + 1):
        log, pairs = logs[number % 2], shops[number % 2].pairs
        victim = "command" if number % _SERVER_EVERY else "Neo4j"
        _kill_an_ingest(workspace, log, victim, rng.randrange(2 * len(pairs) // BATCH - 2), rng)
        left = workspace.status()
        workspace.searches.ingest(log, replace=True)
        states = ", ".join(source["state"] for source in left["sources"])
        rows.append([number, victim, states, left["edges"], _holds_just(workspace, pairs)])
    return rows


def _kill_an_ingest(
    workspace: Workspace, log: Path, victim: str, batches: int, rng: random.Random
) -> None:
    """After about this many batches, and a random part of the next."""
    database, [old] = workspace.home.database(), workspace.searches.sources()

    def work_left() -> int:
        return database.read(_WORK_LEFT, old=old.id)[0][0]

    goal = work_left() - batches
    line = [sys.executable, "-c", _COMMAND, "ingest", "searches", log, "--replace"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*line, "--workspace", workspace.folder], **quiet) as command:
        while command.poll() is None and work_left() >= goal:
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 0.05))
        (workspace.home.local_server.process() if victim == "Neo4j" else command).kill()
    while victim == "Neo4j" and workspace.home.local_server.process():
        time.sleep(0.1)


def _holds_just(workspace: Workspace, pairs: list[Pair]) -> bool:
    def rows(statement: str) -> list[tuple]:
        return sorted(tuple(row.values()) for row in workspace.cypher(statement))

    events = Counter()
    for pair in pairs:
        events[pair.query] += pair.events
    return (
        rows("MATCH (q)-[e:LED_TO]->(p) RETURN q.text, p.id, e.count") == pairs
        and rows("MATCH (q:Query) RETURN q.text, q.count") == sorted(events.items())
        and rows("MATCH (p:Product) RETURN p.id") == sorted({(pair.product,) for pair in pairs})
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    with TemporaryDirectory() as folder, Workspace(folder) as workspace:
        workspace.home.own_server = None  # never the server that NEO4J_URI names
        try:
            rounds = kill_rounds(workspace, **vars(parser.parse_args()))
        finally:
            workspace.home.local_server.stop()
    print_table(["Round", "Killed", "Sources left", "Edges left", "Exact afterwards"], rounds)
    sys.exit(not all(row[-1] for row in rounds))
