"""A rewrite rule: one query, one rewrite of it, and what a reviewer made of the pair."""

import hashlib
import json
from datetime import datetime
from typing import Any, Literal, NamedTuple

State = Literal["proposed", "approved", "rejected"]
STATES: tuple[State, ...] = ("proposed", "approved", "rejected")


def stable_id(*texts: str) -> str:
    """The same on every machine. The letter keeps spreadsheets from reading it as a number."""
    return "r" + hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:12]


class Rule(NamedTuple):
    """Both texts are in normal form. A rule that a person wrote has no score or confidence."""

    query: str
    rewrite: str
    state: State = "proposed"
    confidence: float | None = None
    score: float | None = None
    searches: int = 0  # of the query, in the log or in the list that it came from
    rewrite_searches: int = 0
    products: tuple[str, ...] = ()  # the rewrite's main products, by title or else by id
    shared_products: int = 0  # how many products the log already shows for both
    decided: datetime | None = None

    @property
    def id(self) -> str:
        return stable_id(self.query, self.rewrite)

    def as_dict(self) -> dict[str, Any]:
        decided = self.decided and self.decided.isoformat(timespec="seconds")
        return {"id": self.id, **self._asdict(), "products": [*self.products], "decided": decided}
