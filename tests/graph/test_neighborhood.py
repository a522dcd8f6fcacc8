import pytest
from py2neo import Subgraph

from nearkin.graph.store.neighborhood import find, neighborhood


def test_a_hub_is_capped_at_its_strongest_edges(database):
    database.write(
        "CREATE (hub:Product {id: 'hub'}) WITH hub UNWIND range(1, 10000) AS n "
        "CREATE (:Query {text: 'query ' + n, count: n})-[:LED_TO {count: n}]->(hub)"
    )
    around = neighborhood(database.connection, "Product", "hub", hops=3, width=3)
    assert isinstance(around.subgraph, Subgraph)
    assert sorted(edge["count"] for edge in around.subgraph.relationships) == [9998, 9999, 10000]
    assert around.capped == {around.center: 10_000}
    assert [key for key, _ in find(database.connection, "Query", "Query 7", 2)] == [
        "query 7",
        "query 7999",
    ]


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_each_hop_goes_one_step_along_a_chain(database, hops):
    database.write(
        "CREATE (:Query {text: 'a'})-[:LED_TO {count: 1}]->(:Product {id: 'b'})"
        "<-[:LED_TO {count: 1}]-(:Query {text: 'c'})-[:LED_TO {count: 1}]->(:Product {id: 'd'})"
        "<-[:LED_TO {count: 1}]-(:Query {text: 'e'})"
    )
    around = neighborhood(database.connection, "Query", "a", hops)
    reached = {node["text"] or node["id"]: away for node, away in around.hops.items()}
    assert reached == dict(zip("abcd", range(hops + 1), strict=False))
    assert len(around.subgraph.relationships) == hops
