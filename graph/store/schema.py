"""What nearkin keeps in a database, and how it tells that from what others keep there.

Bookkeeping nodes carry the label `Nearkin`. Nodes that were there first carry `Adopted`.
"""

from typing import Literal, LiteralString
from uuid import uuid4

from ..errors import NearkinError
from .database import Database

FORMAT = 1
Subject = Literal["searches", "documents"]

_CONSTRAINTS: tuple[LiteralString, ...] = (
    "CREATE CONSTRAINT nearkin_query IF NOT EXISTS FOR (n:Query) REQUIRE n.text IS UNIQUE",
    "CREATE CONSTRAINT nearkin_product IF NOT EXISTS FOR (n:Product) REQUIRE n.id IS UNIQUE",
    "CREATE CONSTRAINT nearkin_trigram IF NOT EXISTS FOR (n:Trigram) REQUIRE n.text IS UNIQUE",
    "CREATE CONSTRAINT nearkin_document IF NOT EXISTS FOR (n:Document) REQUIRE n.id IS UNIQUE",
    "CREATE CONSTRAINT nearkin_source IF NOT EXISTS FOR (n:LogSource) REQUIRE n.id IS UNIQUE",
    "CREATE CONSTRAINT nearkin_batch IF NOT EXISTS FOR (n:LogBatch) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT nearkin_rule IF NOT EXISTS FOR (n:RewriteRule) REQUIRE n.id IS UNIQUE",
)
_FORMAT = "MATCH (s:Nearkin:Schema) RETURN s.format"
_CLAIM = "MERGE (s:Nearkin:Schema) SET s.format = $format"
_FOREIGN = """
MATCH (n:Query|Product|Document|Trigram) WHERE NOT n:Adopted
RETURN labels(n) LIMIT 1
"""
_ADOPT = """
MATCH (n:Query|Product|Document|Trigram) WHERE NOT n:Adopted
WITH n LIMIT $limit
SET n:Adopted
RETURN count(n)
"""
_TOUCH = "MATCH (s:Nearkin:Schema) SET s += $versions"
_VERSION = "MATCH (s:Nearkin:Schema) RETURN s[$subject]"
_COUNTS = """
RETURN COUNT { (:Query) } AS queries,
       COUNT { (:Product) } AS products,
       COUNT { ()-[:LED_TO]->() } AS edges,
       COLLECT { MATCH ()-[edge:LED_TO]->() RETURN sum(edge.count) }[0] AS events,
       COUNT { (:Document) } AS documents
"""


def prepare(database: Database, adopt: bool = False) -> None:
    """Make the database ready for nearkin, unless it is somebody else's or a later nearkin's."""
    if stored := database.read(_FORMAT):
        if (found := stored[0][0]) > FORMAT:
            raise NearkinError(
                f"The graph has format {found}, and this nearkin reads up to {FORMAT}. "
                "Upgrade nearkin."
            )
        return
    if adopt:
        database.repeat(_ADOPT)
    elif foreign := database.read(_FOREIGN):
        raise NearkinError(
            f"This database has {':'.join(foreign[0][0])} nodes that nearkin did not make. "
            "Choose another with NEO4J_DATABASE, or run `nearkin db adopt` to share them."
        )
    for constraint in _CONSTRAINTS:
        database.write(constraint)
    database.write(_CLAIM, format=FORMAT)


def touch(database: Database, subject: Subject) -> None:
    """Note that the data is about to change, so that models trained on it show as older."""
    database.write(_TOUCH, versions={subject: uuid4().hex})


def version(database: Database, subject: Subject) -> str | None:
    """A token that differs after each `touch`."""
    return database.read(_VERSION, subject=subject)[0][0]


def counts(database: Database) -> dict[str, int]:
    return database.read(_COUNTS)[0].data()
