"""What a query gets back."""

from typing import Any, NamedTuple


class Rewrite(NamedTuple):
    query: str
    score: float  # how alike the two queries are, at most 1
    confidence: float  # the chance that they share a product


class Offer(NamedTuple):
    """A product that the query is likely to be after."""

    id: str
    title: str | None
    score: float  # the chance that it is one of the query's products


class Answer(NamedTuple):
    query: str  # as it was typed
    rewrites: list[Rewrite]
    products: list[Offer]
    abstained: str | None = None  # why there is no rewrite

    def as_dict(self) -> dict[str, Any]:
        return {
            "query": self.query,
            "rewrites": [rewrite._asdict() for rewrite in self.rewrites],
            "products": [offer._asdict() for offer in self.products],
            "abstained": self.abstained,
        }
