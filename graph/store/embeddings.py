"""The query model in the graph: its tables of tokens, and a vector on each query and product."""

from collections.abc import Sequence
from typing import LiteralString, NamedTuple

import numpy as np

from . import publishing
from .database import Database
from .publishing import PRODUCT_INDEX, QUERY_INDEX, VectorIndex

BATCH = 5_000

_DELETE_TRIGRAMS = """
MATCH (t:Trigram) WHERE NOT t:NearkinAdopted
WITH t LIMIT $limit
DETACH DELETE t
RETURN count(*)
"""
_DELETE_WORDS = "MATCH (w:Nearkin:TeacherWord) WITH w LIMIT $limit DETACH DELETE w RETURN count(*)"
_WORDS = "UNWIND $rows AS row CREATE (:Nearkin:TeacherWord {text: row[0], vector: row[1]})"
_TRIGRAMS = """
UNWIND $rows AS row
MERGE (t:Trigram {text: row[0]})
SET t.vector = row[1], t.logits = row[2]
"""


class Nodes(NamedTuple):
    vectors: VectorIndex
    key: LiteralString


QUERIES, PRODUCTS = Nodes(QUERY_INDEX, "text"), Nodes(PRODUCT_INDEX, "id")


class Embedded(NamedTuple):
    """Vector n is codes[n] * scales[n], a byte a dimension."""

    keys: Sequence[str]
    codes: np.ndarray
    scales: np.ndarray
    # Per key, whether the graph was given this very vector last time. None if that is not known.
    unchanged: np.ndarray | None = None


def delete_tokens(database: Database) -> None:
    database.repeat(_DELETE_TRIGRAMS)
    database.repeat(_DELETE_WORDS)


def write_trigrams(
    database: Database, texts: Sequence[str], vectors: np.ndarray, logits: np.ndarray
) -> None:
    def write(part: slice) -> None:
        rows = zip(texts[part], vectors[part].tolist(), logits[part].tolist(), strict=True)
        database.write(_TRIGRAMS, rows=list(map(list, rows)))

    database.in_batches("Publishing trigrams", range(len(texts)), write, 2_000)


def write_words(database: Database, texts: Sequence[str], vectors: np.ndarray) -> None:
    def write(part: slice) -> None:
        rows = zip(texts[part], vectors[part].tolist(), strict=True)
        database.write(_WORDS, rows=list(map(list, rows)))

    database.in_batches("Publishing the teacher's words", range(len(texts)), write, 2_000)


def write_vectors(database: Database, nodes: Nodes, embedded: Embedded) -> None:
    """Afterwards just these nodes have an embedding. Their index may still be filling."""
    keys, codes, scales, unchanged = embedded
    label, key = nodes.vectors.label, nodes.key
    holders = f"""
        MATCH (n:{label}) WHERE n.embedding IS NOT NULL
        WITH right(elementId(n), 2) AS group, collect(n) AS members
        RETURN [n IN members | n.{key}]
        """
    have = set(database.stream_lists(holders))
    wanted = codes.any(axis=1)  # a zero vector has no cosine
    stale = have.difference(keys[row] for row in np.flatnonzero(wanted).tolist())
    if unchanged is not None:
        wanted &= ~(unchanged & np.array([name in have for name in keys]))
    rows = np.flatnonzero(wanted)
    if len(rows) > len(keys) / 2:
        publishing.drop_index(database, nodes.vectors)

    remove = f"UNWIND $rows AS key MATCH (n:{label} {{{key}: key}}) REMOVE n.embedding"
    assign = f"""
        UNWIND $rows AS row
        MATCH (n:{label} {{{key}: row[0]}})
        CALL db.create.setNodeVectorProperty(n, 'embedding', [code IN row[1] | code * row[2]])
        """

    def write(part: slice) -> None:
        batch = [[keys[row], codes[row].tobytes(), float(scales[row])] for row in rows[part]]
        database.write(assign, rows=batch)

    database.write_rows(f"Clearing {nodes.vectors.name}", remove, sorted(stale))
    database.in_batches(f"Publishing {nodes.vectors.name}", range(len(rows)), write, BATCH)
