import polars as pl
import pytest

from nearkin.app import NearkinError
from nearkin.graph.store import schema

THEIRS = """
CREATE (:Customer {name: 'Ada'})-[:BOUGHT]->(p:Product {id: '7', price: 5}),
       (:Query {text: 'drill', count: 2})-[:LED_TO {count: 2}]->(p),
       (:Document {id: 'a', text: 'refund'})-[:LINKS_TO]->(:Document {id: 'b', text: 'parcel'})
"""


def contents(database):
    nodes = database.read("MATCH (n) RETURN labels(n), properties(n)")
    edges = database.read("MATCH (a)-[e]->(b) RETURN a.text, type(e), properties(e), b.id")
    return sorted(repr((labels, sorted(p.items()))) for labels, p in nodes), sorted(
        map(repr, edges)
    )


def test_reset_asks_and_then_leaves_only_the_user_s_own(shop, database, nearkin):
    database.write("MATCH (p:Product {id: 'S'}) CREATE (:Customer)-[:BOUGHT]->(p)")
    for name in ("models/mine.bin", "results/mine.json"):
        (shop.folder / name).write_text("mine")
    for answer in ("", "n\n"):
        assert "--yes" in nearkin.error("reset", input=answer)
    assert shop.status()["edges"] == 6

    nearkin("reset", input="y\n")
    assert contents(database)[0] == [
        "(['Customer'], [])",
        "(['Product'], [('id', 'S'), ('title', 'Grey sofa')])",
    ]
    assert database.read("SHOW INDEXES YIELD type WHERE type <> 'LOOKUP'") == []
    left = {path.name for path in shop.folder.rglob("*")} - {".gitignore", "workspace.lock"}
    assert left == {"words.toml", "models", "mine.bin", "results", "mine.json"}
    with pytest.raises(NearkinError, match="no query model yet"):
        shop.rewrite(["drill"])


def test_an_adopted_database_is_left_as_it_was_found(workspace, database, nearkin):
    schema.release(database)
    database.write(THEIRS)
    found = contents(database)
    log = pl.DataFrame({"query": ["drill", "drill", "saw"], "sku": ["7", "8", "7"]})
    with pytest.raises(NearkinError, match="nearkin db adopt"):
        workspace.searches.ingest(log)
    workspace.reset()
    assert contents(database) == found

    nearkin("db", "adopt")
    workspace.searches.ingest(log)
    assert workspace.status()["events"] == 5
    workspace.reset()
    assert contents(database) == found
