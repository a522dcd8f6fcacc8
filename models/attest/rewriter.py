"""Queries as they are typed, to answers."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...graph.text import MAX_QUERY_LENGTH, normal_form
from .answers import Answer, Offer, Rewrite
from .explanation import attention, products_behind
from .model import Model, Ranking

OFFERED = 10


class Rewriter:
    def __init__(self, model: Model, titles: Mapping[str, str]) -> None:
        self.model, self._titles = model, titles

    def rewrite(
        self, queries: Sequence[str], top: int = 5, raw: bool = False, min_confidence: float = 0
    ) -> list[Answer]:
        rankings = self.model.rank([normal_form(query)[:MAX_QUERY_LENGTH] for query in queries])
        return [
            Answer(query, self._raw(ranking, top), self._offers(ranking))
            for query, ranking in zip(queries, rankings, strict=True)
        ]

    def explain(self, answer: Answer) -> dict[str, Any]:
        behind = products_behind(self.model, answer.query)
        return {
            "attention": [part._asdict() for part in attention(self.model.encoder, answer.query)],
            "behind": {
                text: [
                    p._asdict() | {"title": self._titles.get(p.id)} for p in behind.get(text, ())
                ]
                for text, _, _ in answer.rewrites
            },
        }

    def _raw(self, ranking: Ranking, top: int) -> list[Rewrite]:
        at = self.model.best(ranking, top)
        figures = ranking.similarity[at].tolist(), ranking.relevant[at].tolist()
        return [
            Rewrite(self.model.queries[row], round(score, 4), round(chance, 4))
            for row, score, chance in zip(ranking.queries[at].tolist(), *figures, strict=True)
        ]

    def _offers(self, ranking: Ranking) -> list[Offer]:
        at = ranking.likeliest_products(OFFERED)
        ids = [self.model.products[row] for row in ranking.found.products[at].tolist()]
        return [
            Offer(id, self._titles.get(id), round(chance, 4))
            for id, chance in zip(ids, ranking.wanted[at].tolist(), strict=True)
        ]
