// The documents nearest to one, by Hamming distance
// {"id": "scipy.linalg.solve", "top": 10}
MATCH (model:Model {name: 'snuh', complete: true})
WITH model.id AS modelId, model.bits AS length
MATCH (document:Document {id: $id}) WHERE document.bits IS NOT NULL
// The index is approximate, and looks harder when asked for more.
CALL db.index.vector.queryNodes('document_bits', 100 + 2 * $top, document.bits) YIELD node, score
WHERE node <> document
WITH modelId, node.id AS id, node.title AS title, toInteger(round(length * (1 - score))) AS distance
ORDER BY distance, id LIMIT $top
MATCH (:Model {name: 'snuh', complete: true, id: modelId})
RETURN id, title, distance ORDER BY distance, id
