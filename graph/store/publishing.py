"""Writing a model into the graph takes many transactions. Its `Model` node says when it is done."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, LiteralString, NamedTuple

from ..errors import NearkinError
from ..progress import advance
from .database import Database


class VectorIndex(NamedTuple):
    name: LiteralString
    label: LiteralString
    property: LiteralString


QUERY_INDEX = VectorIndex("query_embedding", "Query", "embedding")
PRODUCT_INDEX = VectorIndex("product_embedding", "Product", "embedding")
DOCUMENT_INDEX = VectorIndex("document_bits", "Document", "bits")

_BEGIN = "MERGE (m:Nearkin:Model {name: $name}) SET m = $facts, m.name = $name, m.complete = false"
_FINISH = "MATCH (m:Nearkin:Model {name: $name}) SET m.complete = true, m.published = datetime()"
_PUBLISHED = "MATCH (m:Nearkin:Model {name: $name, complete: true}) RETURN m.id"
_BEGUN = "MATCH (m:Nearkin:Model {name: $name}) RETURN m.id"
_PROGRESS = "SHOW INDEXES YIELD name, state, populationPercent WHERE name = $name"


@contextmanager
def publishing(database: Database, name: str, model_id: str, **facts: Any) -> Iterator[None]:
    """The model counts as incomplete from here until the block ends without an error."""
    database.write(_BEGIN, name=name, facts={"id": model_id, **facts})
    yield
    database.write(_FINISH, name=name)


def published(database: Database, name: str) -> str | None:
    """The id of the model that the graph holds whole, if there is one."""
    return next((record[0] for record in database.read(_PUBLISHED, name=name)), None)


def begun(database: Database, name: str) -> str | None:
    """The id of the last model whose publishing began, whether or not it ended."""
    return next((record[0] for record in database.read(_BEGUN, name=name)), None)


def drop_index(database: Database, index: VectorIndex) -> None:
    """Before vectors are replaced: one build afterwards is quicker than an update per node."""
    database.write(f"DROP INDEX {index.name} IF EXISTS")


def build_index(database: Database, index: VectorIndex, dimensions: int) -> None:
    start_index(database, index, dimensions)
    await_index(database, index)


def start_index(database: Database, index: VectorIndex, dimensions: int) -> None:
    """Neo4j fills it in the background."""
    database.write(
        f"""
        CREATE VECTOR INDEX {index.name} IF NOT EXISTS
        FOR (n:{index.label}) ON n.{index.property}
        OPTIONS {{indexConfig: {{
          `vector.dimensions`: $dimensions,
          `vector.similarity_function`: 'cosine',
          `vector.quantization.enabled`: false
        }}}}
        """,
        dimensions=dimensions,
    )


def await_index(database: Database, index: VectorIndex) -> None:
    stage = f"Building the index {index.name}"
    for looks in count():
        found = database.read(_PROGRESS, name=index.name)
        if not found or found[0]["state"] == "FAILED":
            raise NearkinError(
                f"Neo4j could not build the index {index.name}. Check that its disk is not full, "
                f"and that no other index covers {index.label}.{index.property}."
            )
        if found[0]["state"] == "ONLINE":
            return advance(stage, 100, 100)
        advance(stage, min(int(found[0]["populationPercent"]), 99), 100)
        time.sleep(min(0.1 + looks / 50, 2))  # each look takes a little from the build
