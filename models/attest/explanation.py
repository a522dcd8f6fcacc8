"""Why a query got its answer: the weight of each trigram, and the products behind each rewrite."""

from typing import NamedTuple

import numpy as np

from ...graph.text import as_read
from .encoder import Encoder
from .model import Model, Ranking
from .trigrams import Vocabulary, trigrams


class Weighted(NamedTuple):
    trigram: str
    weight: float | None  # attention; None for a trigram that the model does not know


class Behind(NamedTuple):
    """One of a rewrite's products."""

    id: str
    share: float  # of the rewrite's events
    chance: float  # that the query that was asked leads to it too


def attention(encoder: Encoder, query: str) -> list[Weighted]:
    """The query's trigrams in order."""
    text = as_read(query)
    bags = encoder.vocabulary.bags([text])
    known = set(Vocabulary(encoder.vocabulary.keys[bags.ids]).texts)
    weights = iter(encoder.weights(bags).tolist())
    return [Weighted(gram, next(weights) if gram in known else None) for gram in trigrams(text)]


def products_behind(model: Model, ranking: Ranking, top: int = 3) -> dict[str, list[Behind]]:
    """For each candidate rewrite, its products that the query most likely wants."""
    found, behind = ranking.found, {}
    chances = ranking.wanted[found.edge_products]
    for n, row in enumerate(found.queries):
        edges = np.flatnonzero(found.edge_queries == n)
        behind[model.queries[row]] = [
            Behind(
                model.products[found.products[found.edge_products[edge]]],
                round(float(found.edge_shares[edge]), 4),
                round(float(chances[edge]), 4),
            )
            for edge in edges[(-chances[edges]).argsort(kind="stable")[:top]]
        ]
    return behind
