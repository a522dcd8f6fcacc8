"""A model without some of its known queries, and without training again."""

from collections.abc import Sequence

import numpy as np

from ...graph.searches import SearchGraph
from .building import build
from .encoder import Encoder
from .glossary import words_of
from .model import Model
from .trigrams import Vocabulary


def without(model: Model, forgotten: Sequence[str], graph: SearchGraph) -> Model:
    """`graph` has the queries that stay. Tokens that only the others had would spell them out."""
    old, staying = model.encoder, [*graph.queries, *graph.titles]
    telling = np.setdiff1d(Vocabulary.of(forgotten).keys, Vocabulary.of(staying).keys)
    glossary = old.glossary.without(_words(forgotten) - _words(staying))
    kept = ~np.isin(old.vocabulary.keys, telling)
    vocabulary = Vocabulary(old.vocabulary.keys[kept])
    encoder = Encoder(vocabulary, old.vectors[kept], old.attention, old.effort[kept], glossary)
    rebuilt = build(encoder, graph, model.ranker)
    rebuilt.facts = model.facts | {"queries": len(graph.queries), "edges": graph.counts.nnz}
    return rebuilt


def _words(texts: Sequence[str]) -> set[str]:
    return {word for text in texts for word in words_of(text)}
