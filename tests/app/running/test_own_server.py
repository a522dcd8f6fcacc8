import pytest

from nearkin.app import Document, NearkinError, Workspace
from nearkin.graph.store import documents, schema


@pytest.fixture
def unclaimed(workspace, database):
    schema.release(database)
    return database


def test_looking_leaves_no_trace(workspace, unclaimed, nearkin):
    assert workspace.status()["queries"] == 0
    assert nearkin.json("db", "status")[0]["running"]
    assert workspace.searches.sources() == workspace.review.rules() == []
    assert list(workspace.cypher("MATCH (n) RETURN n")) == []
    assert unclaimed.read("SHOW CONSTRAINTS") == []


def test_a_forgotten_address_starts_no_empty_graph(shop, monkeypatch):
    monkeypatch.delenv("NEO4J_URI")
    with pytest.raises(NearkinError, match="trained from another Neo4j"):
        Workspace(shop.folder).review.add("divan", "sofa")
    assert shop.rewrite(["settee"])[0].rewrites[0].query == "sofa"


def test_a_growing_folder_counts_each_file_once(workspace, database, edges_in, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    for day, count in (("monday", 1), ("tuesday", 10)):
        (folder / f"{day}.csv").write_text(f"query,sku,count\ntv,7,{count}\n")
        [report] = workspace.searches.ingest(folder)
    assert edges_in(database) == {("tv", "7"): 11}
    assert "1 stored, 1 already there" in report.notes[-1]


def test_a_users_own_documents_and_edges_outlast_a_sync_and_a_training(shop, database):
    database.write(
        "MATCH (d:Document {id: 'd0'}) "
        "CREATE (d)-[:SIMILAR_TO {by: 'me'}]->(:Document {id: 'mine'})"
    )
    kept = (Document(f"d{n}", "", "parcel courier") for n in range(6))  # an iterator, read once
    assert shop.documents.add(kept, sync=True)["removed"] == 6
    shop.documents.train(16)
    assert database.read("MATCH ()-[{by: 'me'}]->(d) RETURN d.id")[0][0] == "mine"


def test_nodes_whose_ids_are_not_text_are_not_adopted(unclaimed):
    unclaimed.write("CREATE (:Product {id: 7})")
    with pytest.raises(NearkinError, match="has the id 7"):
        schema.prepare(unclaimed, adopt=True)
    assert unclaimed.read("MATCH (n:NearkinAdopted) RETURN n") == []


def test_replacing_links_spares_those_that_were_there_first(workspace, unclaimed, tmp_path):
    unclaimed.write("CREATE (:Document {id: 'a'})-[:LINKS_TO]->(:Document {id: 'b'})")
    schema.prepare(unclaimed, adopt=True)
    (links := tmp_path / "links.csv").write_text("source,target\nb,a\n")
    workspace.documents.ingest_links(links, replace=True)
    assert sorted(documents.links_from(unclaimed, ["a", "b"])) == [("a", "b"), ("b", "a")]
