"""Adding and subtracting the counts on `LED_TO` edges, inside a caller's transaction."""

from collections.abc import Sequence
from typing import Any

from neo4j import Transaction

from ..searches import Pair

_PRODUCTS = """
UNWIND $ids AS id
MERGE (p:Product {id: id})
RETURN collect(elementId(p))
"""
_KNOWN_QUERIES = """
UNWIND $texts AS text
MATCH (q:Query {text: text})
RETURN collect([text, elementId(q)])
"""
# A row is [query, its events, a product's element id, events, another product, events, ...]. A new
# query has no edges to look through, so CREATE does for it what MERGE must do for a known one.
_ADD_TO_NEW = """
UNWIND $rows AS row
CREATE (q:Query {text: row[0], count: row[1]})
WITH q, row
UNWIND range(2, size(row) - 1, 2) AS i
MATCH (p) WHERE elementId(p) = row[i]
CREATE (q)-[:LED_TO {count: row[i + 1]}]->(p)
"""
_ADD_TO_KNOWN = """
UNWIND $rows AS row
MATCH (q) WHERE elementId(q) = row[0]
SET q.count = coalesce(q.count, 1) + row[1]
WITH q, row
UNWIND range(2, size(row) - 1, 2) AS i
MATCH (p) WHERE elementId(p) = row[i]
MERGE (q)-[e:LED_TO]->(p)
ON CREATE SET e.count = row[i + 1]
ON MATCH SET e.count = coalesce(e.count, 1) + row[i + 1]
"""
# The subquery has Neo4j find both ends first. Else it may walk all of a hub's edges for each row.
_SUBTRACT = """
UNWIND $rows AS row
MATCH (q:Query {text: row[0]}), (p:Product {id: row[1]})
CALL (q, p) { MATCH (q)-[e:LED_TO]->(p) RETURN e }
SET e.count = e.count - row[2], q.count = q.count - row[2]
WITH e WHERE e.count <= 0
DELETE e
"""
_DROP_QUERIES = """
UNWIND $texts AS text
MATCH (q:Query {text: text}) WHERE NOT q:Adopted AND COUNT { (q)--() } = 0
DELETE q
"""
_DROP_PRODUCTS = """
UNWIND $ids AS id
MATCH (p:Product {id: id})
WHERE NOT p:Adopted AND COUNT { (p)--() } = 0 AND coalesce(p.title, p.brand, p.available) IS NULL
DELETE p
"""


class Writer:
    """Finds each product once, then reaches it by element id with no look in an index."""

    def __init__(self) -> None:
        self.products: dict[str, str] = {}

    def add(self, transaction: Transaction, pairs: Sequence[Pair]) -> dict[str, str]:
        """Returns the element ids that it learned, which belong in `products` after a commit."""
        ids = sorted({pair.product for pair in pairs if pair.product not in self.products})
        [(elements,)] = transaction.run(_PRODUCTS, ids=ids)
        learned = dict(zip(ids, elements, strict=True))

        rows: dict[str, list[Any]] = {}
        for text, id, events in pairs:
            product = learned.get(id) or self.products[id]
            if row := rows.get(text):
                row[1] += events
                row += product, events
            else:
                rows[text] = [text, events, product, events]
        [(found,)] = transaction.run(_KNOWN_QUERIES, texts=list(rows))
        if known := [[element, *rows.pop(text)[1:]] for text, element in found]:
            transaction.run(_ADD_TO_KNOWN, rows=known)
        transaction.run(_ADD_TO_NEW, rows=list(rows.values()))
        return learned


def subtract(transaction: Transaction, pairs: Sequence[Pair]) -> None:
    """Edges that reach zero go, and so do the nodes that only they accounted for."""
    transaction.run(_SUBTRACT, rows=[list(pair) for pair in pairs])
    transaction.run(_DROP_QUERIES, texts=list({pair.query for pair in pairs}))
    transaction.run(_DROP_PRODUCTS, ids=list({pair.product for pair in pairs}))
