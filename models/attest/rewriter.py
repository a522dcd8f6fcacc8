"""Queries as they are typed, to answers: the model's, within the guards and review's decisions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ...graph.errors import NearkinError
from ...graph.text import as_read
from .answers import Answer, Offer, Rewrite
from .explanation import attention, products_behind
from .guards.shop import PERSONAL, Guards
from .model import Model, Ranking
from .selection import UNAVAILABLE, Case, Selector

OFFERED = 10
REJECTED = "its rewrites were rejected in review"
UNSURE = "no rewrite reaches the minimum confidence"


class Catalogue(NamedTuple):
    titles: Mapping[str, str] = {}
    unavailable: Collection[str] = ()  # ids


class Decisions(NamedTuple):
    """Rewrites by query, in normal form."""

    approved: Mapping[str, Sequence[str]] = {}
    rejected: Mapping[str, Sequence[str]] = {}


_NO_CATALOGUE, _NO_DECISIONS = Catalogue(), Decisions()


class Rewriter:
    def __init__(
        self,
        model: Model,
        guards: Guards,
        catalogue: Catalogue = _NO_CATALOGUE,
        decisions: Decisions = _NO_DECISIONS,
    ) -> None:
        self.model, self.guards, self.decisions = model, guards, decisions
        self._titles = catalogue.titles
        self._in_stock = np.ones(len(model.products), bool)
        if gone := set(catalogue.unavailable):
            self._in_stock[[row for row, id in enumerate(model.products) if id in gone]] = False
        starts, products = model.tables.query_products
        sells = np.logical_or.reduceat(self._in_stock[products], starts[:-1])
        self._selector = Selector(model, guards, ~sells)

    def rewrite(
        self, queries: Sequence[str], top: int = 5, raw: bool = False, min_confidence: float = 0
    ) -> list[Answer]:
        if top < 1:
            raise NearkinError(f"top is {top}. Ask for 1 rewrite or more.")
        if not 0 <= min_confidence <= 1:
            raise NearkinError(f"min_confidence is {min_confidence}. Choose from 0 to 1.")
        texts = [as_read(query) for query in queries]
        if raw:
            rankings = zip(queries, self.model.rank(texts), strict=True)
            return [self._raw(query, ranking, top, min_confidence) for query, ranking in rankings]
        cases = zip(queries, self._selector.cases(texts), strict=True)
        return [self._guarded(query, case, top, min_confidence) for query, case in cases]

    def explain(self, answer: Answer, raw: bool = False) -> dict[str, Any]:
        """Attention is on the query as typed. Unless `raw`, it was mended, into `read_as`."""
        texts = [as_read(answer.query)]
        case = None if raw else next(self._selector.cases(texts))
        ranking = case.ranking if case else next(self.model.rank(texts))
        behind = products_behind(self.model, ranking)
        return {
            "read_as": case.mended.text if case else texts[0],
            "attention": [part._asdict() for part in attention(self.model.encoder, answer.query)],
            "behind": {
                text: [
                    p._asdict() | {"title": self._titles.get(p.id)} for p in behind.get(text, ())
                ]
                for text, _, _ in answer.rewrites
            },
        }

    def _raw(self, query: str, ranking: Ranking, top: int, least: float) -> Answer:
        """Even here, a shopper's phone number is no rewrite."""
        private = self.guards.flags[ranking.queries] & PERSONAL > 0
        shunning = ranking._replace(relevant=ranking.relevant - private * np.float32(1e6))
        places = self.model.best(shunning, top)
        rewrites = self._rewrites(ranking, places[~private[places]].tolist())
        sure = [rewrite for rewrite in rewrites if rewrite.confidence >= least]
        products = self._offers(ranking, ranking.likeliest_products(OFFERED))
        return Answer(query, sure, products, UNSURE if rewrites and not sure else None)

    def _guarded(self, query: str, case: Case, top: int, least: float) -> Answer:
        selector, ranking = self._selector, case.ranking
        approved = self._approved(case)
        decided = [rewrite.query for rewrite in approved]
        decided += self.decisions.rejected.get(case.text, ())
        reason = selector.incomprehension(case)
        taken = [self.guards.reader.read(text).wording for text in decided]
        places = [] if reason else selector.picks(case, top, taken)
        sure = [
            rewrite for rewrite in self._rewrites(ranking, places) if rewrite.confidence >= least
        ]
        if rewrites := (approved + sure)[:top]:
            shown = places[: max(len(rewrites) - len(approved), 0)]
            return Answer(query, rewrites, self._products(case, shown, approved[:top]))
        if places:
            reason = UNSURE
        elif not reason:
            reason = REJECTED if taken and selector.picks(case, 1) else selector.why_none(case)
        return Answer(query, [], self._products(case, [], []), reason)

    def _approved(self, case: Case) -> list[Rewrite]:
        """A reviewer's word counts as certain. Only the stock can overrule it."""
        selector, rewrites = self._selector, []
        for text in self.decisions.approved.get(case.text, ()):
            row = selector.row_of(text)
            if row is None or not selector.flags[row] & UNAVAILABLE:
                ours, theirs = self.model.encoder.embed([case.text, text])
                rewrites.append(Rewrite(text, _rounded(float(ours @ theirs)), 1.0))
        return rewrites

    def _rewrites(self, ranking: Ranking, places: list[int]) -> list[Rewrite]:
        texts, rows = self.model.queries, ranking.queries
        scores, chances = ranking.similarity, ranking.relevant
        return [
            Rewrite(texts[rows.item(at)], _rounded(scores.item(at)), _rounded(chances.item(at)))
            for at in places
        ]

    def _products(self, case: Case, places: list[int], approved: list[Rewrite]) -> list[Offer]:
        """Only the query's and its rewrites' products, so that the guards hold here too."""
        if case.meant_at is not None and case.mended.text == case.text:
            places = [*places, case.meant_at]
        ranking, offers = case.ranking, []
        if places:
            likeliest = self.model.products_of(ranking, places, self._in_stock, OFFERED)
            offers = self._offers(ranking, likeliest)
        if not approved:
            return offers
        sold = (offer for rewrite in approved for offer in self._sold_by(rewrite.query))
        best = {offer.id: offer for offer in sorted([*offers, *sold], key=attrgetter("score"))}
        return sorted(best.values(), key=attrgetter("score"), reverse=True)[:OFFERED]

    def _sold_by(self, text: str) -> Iterator[Offer]:
        """A known query's products in stock, each scored by its share of the query's events."""
        if (row := self._selector.row_of(text)) is not None:
            starts, products = self.model.tables.query_products
            for at in range(starts[row], starts[row + 1]):
                if self._in_stock[products[at]]:
                    id, share = (
                        self.model.products[products[at]],
                        self.model.tables.query_shares[at],
                    )
                    yield Offer(id, self._titles.get(id), _rounded(float(share)))

    def _offers(self, ranking: Ranking, places: np.ndarray) -> list[Offer]:
        ids = [self.model.products[row] for row in ranking.found.products[places].tolist()]
        chances = map(_rounded, ranking.wanted[places].tolist())
        return list(map(Offer, ids, map(self._titles.get, ids), chances))


def _rounded(value: float) -> float:
    """round(value, 4) goes by way of decimal text, and takes five times as long."""
    return round(value * 10_000) / 10_000
