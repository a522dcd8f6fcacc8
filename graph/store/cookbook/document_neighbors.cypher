// A document's tf-idf neighbours, and how many bits away each one's code is
// {"id": "scipy.linalg.solve"}
MATCH (model:Model {name: 'snuh', complete: true})
WITH model.id AS modelId, model.bits AS length
MATCH (document:Document {id: $id})-[edge:SIMILAR_TO]->(other:Document)
WITH modelId, other.id AS id, other.title AS title, round(edge.cosine, 3) AS cosine,
     size([i IN range(0, length - 1) WHERE document.bits[i] <> other.bits[i]]) AS distance
ORDER BY cosine DESC
MATCH (:Model {name: 'snuh', complete: true, id: modelId})
RETURN id, title, cosine, distance ORDER BY cosine DESC, id
