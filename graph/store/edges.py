"""Adding and subtracting the counts on `LED_TO` edges, inside a caller's transaction."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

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
# A row is [query, its events, [[product's element id, events], ...]]. A new query has no edges
# to look through, so CREATE does for it what MERGE must do for a known one.
_ADD_TO_NEW = """
UNWIND $rows AS row
CREATE (q:Query {text: row[0], count: row[1]})
WITH q, row
UNWIND row[2] AS edge
MATCH (p) WHERE elementId(p) = edge[0]
CREATE (q)-[:LED_TO {count: edge[1]}]->(p)
"""
_ADD_TO_KNOWN = """
UNWIND $rows AS row
MATCH (q) WHERE elementId(q) = row[0]
SET q.count = coalesce(q.count, 1) + row[1]
WITH q, row
UNWIND row[2] AS edge
MATCH (p) WHERE elementId(p) = edge[0]
MERGE (q)-[e:LED_TO]->(p)
ON CREATE SET e.count = edge[1]
ON MATCH SET e.count = coalesce(e.count, 1) + edge[1]
"""
_SUBTRACT = """
UNWIND $rows AS row
MATCH (q:Query {text: row[0]})
MATCH (p:Product {id: row[1]})
WITH q, p, row
MATCH (q)-[e:LED_TO]->(p)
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
        """Add pairs that are sorted by query.

        Returns the element ids that it learned, which belong in `products` only after a commit.
        """
        ids = sorted({pair.product for pair in pairs if pair.product not in self.products})
        [(elements,)] = transaction.run(_PRODUCTS, ids=ids)
        learned = dict(zip(ids, elements, strict=True))

        by_query = {text: list(group) for text, group in groupby(pairs, attrgetter("query"))}
        [(found,)] = transaction.run(_KNOWN_QUERIES, texts=list(by_query))
        known = dict(found)
        new_rows, known_rows = [], []
        for text, group in by_query.items():
            edges = [[learned.get(id) or self.products[id], events] for _, id, events in group]
            row = [known.get(text, text), sum(pair.events for pair in group), edges]
            (known_rows if text in known else new_rows).append(row)
        transaction.run(_ADD_TO_NEW, rows=new_rows)
        transaction.run(_ADD_TO_KNOWN, rows=known_rows)
        return learned


def subtract(transaction: Transaction, pairs: Sequence[Pair]) -> None:
    """Edges that reach zero go, and so do the nodes that only they accounted for."""
    transaction.run(_SUBTRACT, rows=[list(pair) for pair in pairs])
    transaction.run(_DROP_QUERIES, texts=list({pair.query for pair in pairs}))
    transaction.run(_DROP_PRODUCTS, ids=list({pair.product for pair in pairs}))
