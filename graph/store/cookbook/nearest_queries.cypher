// A known query's nearest queries
// {"query": "cordless drill", "top": 5}
MATCH (model:Model {name: 'attest', complete: true})
WITH model.id AS modelId
MATCH (q:Query {text: $query}) WHERE q.embedding IS NOT NULL
CALL db.index.vector.queryNodes('query_embedding', $top + 50, q.embedding) YIELD node, score
WHERE node <> q
WITH modelId, node.text AS query, 2 * score - 1 AS cosine ORDER BY cosine DESC LIMIT $top
MATCH (:Model {name: 'attest', complete: true, id: modelId})
RETURN query, cosine ORDER BY cosine DESC
