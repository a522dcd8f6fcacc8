// A document's tf-idf neighbours, and how many bits away each one's code is
// {"id": "scipy.linalg.solve"}
MATCH (model:Nearkin:Model {name: 'snuh', complete: true})
MATCH (document:Document {id: $id})-[edge:SIMILAR_TO]->(other:Document)
RETURN other.id AS id, other.title AS title, round(edge.cosine, 3) AS cosine,
       size([i IN range(0, model.bits - 1) WHERE document.bits[i] <> other.bits[i]]) AS distance
ORDER BY cosine DESC, id
