// The documents nearest to a code from `nearkin encode`
// {"code": "8f3a00c1d2e4b657", "top": 10}
MATCH (model:Model {name: 'snuh', complete: true}) WHERE model.bits = 4 * size($code)
WITH model.id AS modelId, model.bits AS length
WITH *, [c IN split(toLower($code), '') | size(split('0123456789abcdef', c)[0])] AS digits
WITH *, [i IN range(0, length - 1) | digits[i / 4] / [8, 4, 2, 1][i % 4] % 2 * 2 - 1] AS bits
CALL db.index.vector.queryNodes('document_bits', 100 + 2 * $top, bits) YIELD node, score
WITH modelId, node.id AS id, node.title AS title, toInteger(round(length * (1 - score))) AS distance
ORDER BY distance, id LIMIT $top
MATCH (:Model {name: 'snuh', complete: true, id: modelId})
RETURN id, title, distance ORDER BY distance, id
