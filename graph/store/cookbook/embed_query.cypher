// Embed any query
// {"query": "cordles dril"}
MATCH (model:Model {name: 'attest', complete: true})
// The normal form, with a space at each end and around each Japanese or Chinese character
WITH model.id AS modelId, model.dimensions AS dimensions,
     normalize(toLower(normalize($query, NFKC)), NFKC) AS text
WITH modelId, dimensions,
     reduce(s = '', c IN [i IN range(0, size(text) - 1) | substring(text, i, 1)] | s + CASE
       WHEN c =~ '(?U)[\\s\\x1c-\\x1f]' THEN ' '
       WHEN c =~ '[\\x{3040}-\\x{30ff}\\x{3400}-\\x{9fff}\\x{20000}-\\x{3ffff}]' THEN ' ' + c + ' '
       ELSE c END) AS spaced
WITH modelId, dimensions,
     reduce(s = ' ', word IN [w IN split(spaced, ' ') WHERE w <> ''] | s + word + ' ') AS line
CALL (line) {
  // Attention: a softmax over the known trigrams. Late positions share the last logit.
  UNWIND range(0, size(line) - 3) AS i
  MATCH (t:Trigram {text: substring(line, i, 3)})
  RETURN t.vector AS vector, exp(coalesce(t.logits[i], t.logits[-1])) AS weight
  UNION ALL
  // Only a model trained with --teacher has words.
  UNWIND split(line, ' ') AS word
  MATCH (w:TeacherWord {text: word})
  RETURN w.vector AS vector, 1.0 AS weight
}
WITH modelId, dimensions, collect([weight, vector]) AS parts, sum(weight) AS total
WITH modelId, [d IN range(0, dimensions - 1) |
               reduce(x = 0.0, part IN parts | x + part[0] * part[1][d]) / total] AS embedding
MATCH (:Model {name: 'attest', complete: true, id: modelId})
RETURN embedding
