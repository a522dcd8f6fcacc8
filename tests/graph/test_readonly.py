import pytest

from nearkin.graph.errors import NearkinError
from nearkin.graph.store.readonly import ask


@pytest.fixture(scope="module")
def graph(empty_database):
    database = empty_database()
    database.write("CREATE (:Query {text: 'create x.y(', count: 1})")
    return database


@pytest.mark.parametrize(
    "statement",
    [
        "MATCH (q:Query {text: 'create x.y('}) RETURN q.count",
        "// DELETE\nMATCH (q:Query) WHERE q.text = $text RETURN count(q);",
        "CYPHER 5 RETURN vector.similarity.cosine([1, 0], [2, 0])",
        "CALL db.labels() YIELD label WHERE label = 'Query' RETURN count(*)",
        "SHOW CONSTRAINTS YIELD name WHERE name = 'nearkin_query' RETURN count(*)",
    ],
)
def test_reading_is_allowed(graph, statement):
    assert [row[0] for row in ask(graph, statement, {"text": "create x.y("})] == [1]


@pytest.mark.parametrize(
    "statement",
    [
        "MATCH (q:Query) SET q.count = 2",
        "MATCH (q:Query) CALL (q) { DELETE q } IN TRANSACTIONS",
        "MATCH (q:Query) CALL db.create.setNodeVectorProperty(q, 'v', [1.0])",
        "RETURN 1; MATCH (q:Query) DELETE q",
        "DROP CONSTRAINT nearkin_query",
        "CREATE USER guest SET PASSWORD 'a long password'",
        "LOAD CSV FROM 'file:///rows.csv' AS row RETURN row",
        "CALL dbms.listConfig()",
        "CALL `db` . clearQueryCaches",
        "TERMINATE TRANSACTIONS 'neo4j-transaction-0'",
    ],
)
def test_all_else_is_refused(graph, statement):
    with pytest.raises(NearkinError, match=r"allowed here|exactly one statement"):
        list(ask(graph, statement))
    assert graph.read("MATCH (q:Query) RETURN properties(q)")[0][0] == {
        "text": "create x.y(",
        "count": 1,
    }


def test_an_endless_statement_is_stopped(graph):
    endless = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN sum(a % b)"
    with pytest.raises(NearkinError, match="ran out of time"):
        list(ask(graph, endless, timeout=0.2))
