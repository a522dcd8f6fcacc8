"""A model without some of its known queries, and without training again."""

from collections.abc import Sequence

import numpy as np

from ...graph.searches import SearchGraph
from .building import build
from .encoder import Encoder
from .model import Model
from .trigrams import Vocabulary


def without(model: Model, forgotten: Sequence[str], graph: SearchGraph) -> Model:
    """`graph` has the queries that stay. Trigrams that only the others had would spell them out."""
    staying = Vocabulary.of([*graph.queries, *graph.titles]).keys
    telling = np.setdiff1d(Vocabulary.of(forgotten).keys, staying)
    old = model.encoder
    kept = ~np.isin(old.vocabulary.keys, telling)
    vocabulary = Vocabulary(old.vocabulary.keys[kept])
    encoder = Encoder(vocabulary, old.vectors[kept], old.attention, old.effort[kept])
    rebuilt = build(encoder, graph, model.ranker)
    rebuilt.facts = model.facts | {"queries": len(graph.queries), "edges": graph.counts.nnz}
    return rebuilt
