"""Taking queries out of the graph for good."""

from collections.abc import Collection

from . import embeddings, schema, sources
from .database import Database

# What is left after the logs' counts are gone: adopted nodes, and those with a user's own edges.
_DELETE = "UNWIND $rows AS text MATCH (q:Query {text: text}) DETACH DELETE q"
_DELETE_MODEL = "MATCH (m:Nearkin:Model {name: 'attest'}) DELETE m"


def forget(database: Database, texts: Collection[str]) -> None:
    """The logs' records lose them too, so that removing a log later still subtracts exactly."""
    for source in sources.listed(database):
        sources.subtract(database, source, lambda pair: pair.query in texts)
    schema.touch(database, "searches")
    database.write_rows("Forgetting queries", _DELETE, list(texts), size=1_000)


def forget_query_model(database: Database) -> None:
    """For when no query is left to rebuild it from: its trigrams would spell the last ones out."""
    database.write(_DELETE_MODEL)
    embeddings.delete_tokens(database)
