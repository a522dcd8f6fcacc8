"""The graph around one node, as a py2neo `Subgraph`.

py2neo is no longer maintained, so this is the only module that imports it.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal, NamedTuple

from py2neo import Graph, Node, Relationship, Subgraph
from py2neo.errors import ConnectionBroken, ConnectionUnavailable, Neo4jError, ServiceUnavailable

from ..connection import Connection
from ..errors import NearkinError
from ..text import normal_form

Kind = Literal["Query", "Product", "Document"]
KEYS: dict[Kind, str] = {"Query": "text", "Product": "id", "Document": "id"}
LEARNED = "NEAR"  # the type of the edges that a model suggests; they are not in the database
WIDTHS = (12, 4, 2)  # edges followed from each node, at the first, second and third hop
LEARNED_WIDTH = 6

_CENTER = {
    "Query": "MATCH (n:Query {text: $key}) RETURN n",
    "Product": "MATCH (n:Product {id: $key}) RETURN n",
    "Document": "MATCH (n:Document {id: $key}) RETURN n",
}
_FIND = {
    "Query": """
        MATCH (n:Query) WHERE n.text CONTAINS $lower
        RETURN n.text, n.text AS name
        ORDER BY n.text = $lower DESC, n.count DESC, n.text LIMIT $limit
        """,
    "Product": """
        MATCH (n:Product) WHERE n.id = $text OR toLower(coalesce(n.title, n.id)) CONTAINS $lower
        RETURN n.id, coalesce(n.title, n.id)
        ORDER BY n.id = $text DESC, COUNT { (n)<-[:LED_TO]-() } DESC, n.id LIMIT $limit
        """,
    "Document": """
        MATCH (n:Document) WHERE toLower(n.id + ' ' + coalesce(n.title, '')) CONTAINS $lower
        RETURN n.id, n.title ORDER BY n.id = $text DESC, n.id LIMIT $limit
        """,
}
# Bolt 4, which is all that py2neo speaks, knows nodes by id() and not by elementId().
_STRONGEST = """
MATCH (n) WHERE id(n) IN $ids
CALL (n) {
  MATCH (n)-[edge:LED_TO]-(other) RETURN edge, other
  UNION ALL
  MATCH (n)-[edge:SIMILAR_TO|LINKS_TO]->(other) RETURN edge, other
}
WITH n, edge, other
ORDER BY coalesce(edge.count, edge.cosine, 1) DESC, other.count DESC, coalesce(other.text, other.id)
WITH n, collect([other, edge]) AS edges
RETURN n, size(edges), edges[..$width]
"""
_BETWEEN = """
MATCH (query)-[edge:LED_TO]->(product) WHERE id(query) IN $ids AND id(product) IN $ids
RETURN edge
"""
_NEAREST = """
MATCH (:Model {name: $model, complete: true})
MATCH (n) WHERE id(n) = $id AND n[$vector] IS NOT NULL
CALL db.index.vector.queryNodes($index, $width + 50, n[$vector]) YIELD node, score
WHERE node <> n
RETURN node, 2 * score - 1 AS cosine ORDER BY cosine DESC LIMIT $width
"""
_VECTORS = {
    "Query": {"model": "attest", "vector": "embedding", "index": "query_embedding"},
    "Product": {"model": "attest", "vector": "embedding", "index": "product_embedding"},
    "Document": {"model": "snuh", "vector": "bits", "index": "document_bits"},
}


class Neighborhood(NamedTuple):
    subgraph: Subgraph
    center: Node
    hops: dict[Node, int]  # from the centre
    capped: dict[Node, int]  # how many edges a node has, where only its strongest were followed


def neighborhood(
    connection: Connection, kind: Kind, key: str, hops: int = 1, width: int = WIDTHS[0]
) -> Neighborhood:
    """`key` is a query's text or else an id, and `width` the most edges to follow from it.

    The centre's nearest nodes by its model count as one hop away, over `NEAR {cosine}` edges.
    """
    if kind not in KEYS or not 1 <= hops <= len(WIDTHS) or width < 1:
        raise NearkinError(
            f"Choose a kind from {', '.join(KEYS)}, 1 to {len(WIDTHS)} hops, and a width above 0."
        )
    with _opened(connection) as graph:
        center = graph.evaluate(_CENTER[kind], key=normal_form(key) if kind == "Query" else key)
        if center is None:
            raise NearkinError(f"The graph has no {kind.lower()} {key!r}. Check its spelling.")
        edges = list(_learned(graph, kind, center))
        reached, capped = {center: 0} | {edge.end_node: 1 for edge in edges}, {}
        for hop, most in enumerate((width, *WIDTHS[1:hops])):
            ids = [node.identity for node, away in reached.items() if away == hop]
            for node, degree, strongest in graph.run(_STRONGEST, ids=ids, width=most):
                capped |= {node: degree} if degree > most else {}
                for other, edge in strongest:
                    reached.setdefault(other, hop + 1)
                    edges.append(edge)
        edges += [edge for (edge,) in graph.run(_BETWEEN, ids=[n.identity for n in reached])]
    return Neighborhood(Subgraph(reached, edges), center, reached, capped)


def find(connection: Connection, kind: Kind, text: str, limit: int = 30) -> list[tuple[str, str]]:
    """(key, name) of the nodes that hold the text: an exact match first, then the busiest."""
    with _opened(connection) as graph:
        found = graph.run(_FIND[kind], text=text, lower=normal_form(text), limit=limit)
        return [(key, name or key) for key, name in found]


def _learned(graph: Graph, kind: Kind, center: Node) -> Iterator[Relationship]:
    parameters: dict[str, Any] = {"id": center.identity, "width": LEARNED_WIDTH, **_VECTORS[kind]}
    for node, cosine in graph.run(_NEAREST, parameters):
        yield Relationship(center, LEARNED, node, cosine=cosine)


@contextmanager
def _opened(connection: Connection) -> Iterator[Graph]:
    try:
        login = connection.username, connection.password
        graph = Graph(connection.uri, auth=login, name=connection.database)
        with closing(graph.service.connector):
            yield graph
    except (ConnectionBroken, ConnectionUnavailable, ServiceUnavailable) as error:
        raise NearkinError(
            f"Neo4j at {connection.uri} cannot be reached. Start it (`nearkin db start` for the "
            "workspace's own), or correct NEO4J_URI."
        ) from error
    except Neo4jError as error:
        raise NearkinError(f"Neo4j could not read the neighborhood: {error.message}") from error
