import pytest

from nearkin.app import NearkinError
from nearkin.graph.store import documents, schema


@pytest.fixture
def unclaimed(workspace, database):
    schema.release(database)
    return database


def test_looking_leaves_no_trace(workspace, unclaimed, nearkin):
    assert workspace.status()["queries"] == 0
    assert nearkin.json("db", "status")[0]["running"]
    assert list(workspace.cypher("MATCH (n) RETURN n")) == []
    assert unclaimed.read("SHOW CONSTRAINTS") == []


def test_nodes_whose_ids_are_not_text_are_not_adopted(unclaimed):
    unclaimed.write("CREATE (:Product {id: 7})")
    with pytest.raises(NearkinError, match="has the id 7"):
        schema.prepare(unclaimed, adopt=True)
    assert unclaimed.read("MATCH (n:Adopted) RETURN n") == []


def test_replacing_links_spares_those_that_were_there_first(workspace, unclaimed, tmp_path):
    unclaimed.write("CREATE (:Document {id: 'a'})-[:LINKS_TO]->(:Document {id: 'b'})")
    schema.prepare(unclaimed, adopt=True)
    (links := tmp_path / "links.csv").write_text("source,target\nb,a\n")
    workspace.documents.ingest_links(links, replace=True)
    assert sorted(documents.links_from(unclaimed, ["a", "b"])) == [("a", "b"), ("b", "a")]
