// The products that a query led to
// {"query": "cordless drill", "top": 5}
MATCH (:Query {text: $query})-[edge:LED_TO]->(p:Product)
RETURN p.id AS id, p.title AS title, edge.count AS count
ORDER BY count DESC, id LIMIT $top
