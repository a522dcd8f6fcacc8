"""A user's own Cypher, choosing the part of a graph to train on."""

from neo4j.graph import Node

from ..errors import NearkinError
from .database import Database
from .readonly import ask

TIMEOUT = 3_600.0


def selected(database: Database, statement: str, key: str) -> list[str]:
    """The distinct keys in the statement's first column, which holds nodes or their `key`."""
    keys = set()
    for record in ask(database, statement, timeout=TIMEOUT):
        value = record[0].get(key) if isinstance(record[0], Node) else record[0]
        if not isinstance(value, str):
            raise NearkinError(
                f"The subgraph statement's first column holds {type(record[0]).__name__} values "
                f"with no `{key}`. Return the nodes to train on, or their `{key}`."
            )
        keys.add(value)
    if not keys:
        raise NearkinError("The subgraph statement returned nothing. Widen it.")
    return sorted(keys)
