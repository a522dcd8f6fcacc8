"""The SIMILAR_TO edges, and a note of which documents they were built from."""

from collections.abc import Sequence

import numpy as np

from .database import Database

_DOCUMENTS_AT_ONCE = 1_000

_BUILT_FROM = "MATCH (g:Nearkin:NeighborGraph) RETURN g.fingerprint"
_NOTE = "MERGE (g:Nearkin:NeighborGraph) SET g.fingerprint = $fingerprint"
_CLEAR = """
MATCH (:Document)-[edge:SIMILAR_TO]->(:Document) WHERE keys(edge) = ['cosine']
WITH edge LIMIT $limit
DELETE edge
RETURN count(*)
"""
_WRITE = """
UNWIND $rows AS row
MATCH (source:Document {id: row.id})
UNWIND range(0, size(row.targets) - 1) AS i
MATCH (target:Document {id: row.targets[i]})
CREATE (source)-[:SIMILAR_TO {cosine: row.cosines[i]}]->(target)
"""
_READ = """
UNWIND $ids AS id
MATCH (source:Document {id: id})
CALL (source) {
  MATCH (source)-[edge:SIMILAR_TO]->(target:Document) WHERE keys(edge) = ['cosine']
  RETURN collect(target.id) AS targets, collect(edge.cosine) AS cosines
}
RETURN id, targets, cosines
"""


def built_from(database: Database) -> str | None:
    """The fingerprint that the last complete `replace` was given."""
    return next((record[0] for record in database.read(_BUILT_FROM)), None)


def forget(database: Database) -> None:
    """Have the next training rebuild the edges."""
    database.write(_NOTE, fingerprint=None)


def replace(
    database: Database, ids: Sequence[str], edges: Sequence[np.ndarray], fingerprint: str
) -> None:
    """`edges` is sources in rising order, targets and cosines. Ends are positions in `ids`."""
    sources, targets, cosines = edges
    names = np.array(ids, dtype=object)
    starts = np.searchsorted(sources, np.arange(len(ids) + 1))

    def write(part: slice) -> None:
        spans = ((i, slice(starts[i], starts[i + 1])) for i in range(part.start, part.stop))
        rows = [
            {"id": ids[i], "targets": list(names[targets[own]]), "cosines": cosines[own].tolist()}
            for i, own in spans
        ]
        database.write(_WRITE, rows=rows)

    forget(database)
    database.repeat(_CLEAR, 50_000)
    database.in_batches("Writing neighbours", range(len(ids)), write, _DOCUMENTS_AT_ONCE)
    database.write(_NOTE, fingerprint=fingerprint)


def read(
    database: Database, ids: Sequence[str], rows: range
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges from `rows` of `ids` to any of `ids`, as `replace` takes them."""
    position = {id: i for i, id in enumerate(ids)}
    sources, targets, cosines = [], [], []
    for id, others, weights in database.stream(_READ, ids=list(ids[rows.start : rows.stop])):
        sources += [position[id]] * len(others)
        targets += [position.get(other, -1) for other in others]
        cosines += weights
    known = np.array(targets, np.int64) >= 0
    return (
        np.array(sources, np.int64)[known],
        np.array(targets, np.int64)[known],
        np.array(cosines, np.float32)[known],
    )
