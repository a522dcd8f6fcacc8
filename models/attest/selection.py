"""From the model's candidates to the rewrites that are safe to show, or the reason for none."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .guards.facts import Facts
from .guards.mending import Mended, mend, mend_from
from .guards.objections import objection
from .guards.shop import MISSPELT, NARROWING, PERSONAL, Guards
from .guards.tokens import stem
from .model import Model, Ranking

UNAVAILABLE = 8  # a flag beside the guards' own
FLOOR = 0.25  # of confidence. Below it, most rewrites read as nonsense.
_NEIGHBOURS = 5
_FACTS_KEPT = 50_000

UNKNOWN_SCRIPT = "the shop's queries are not written in this script"
NO_KNOWN_WORDS = "no known words"
NOT_SOLD = "the shop does not seem to sell this"
NOTHING_CLOSE = "no other known query is close enough"
OUT_OF_STOCK = "the closest known queries lead only to unavailable products"
DIFFERENT = "the closest known queries differ in {}"


class Case(NamedTuple):
    """A query as it was understood."""

    text: str  # in normal form
    mended: Mended
    facts: Facts
    meant: int | None  # the row of the mended text, if that is a known query
    ranking: Ranking


class Selector:
    def __init__(self, model: Model, guards: Guards, unavailable: np.ndarray) -> None:
        """`unavailable` marks the known queries that have nothing left to sell."""
        self.model, self.guards = model, guards
        self.flags = guards.flags | unavailable * np.uint8(UNAVAILABLE)
        read = guards.reader.read
        self._facts = lru_cache(_FACTS_KEPT)(lambda row: read(model.queries[row]))

    def row_of(self, text: str) -> int | None:
        queries = self.model.queries  # sorted
        row = bisect_left(queries, text)
        return row if row < len(queries) and queries[row] == text else None

    def cases(self, texts: Sequence[str]) -> Iterator[Case]:
        reader = self.guards.reader
        mendings = [mend(text, reader, lambda t: self.row_of(t) is not None) for text in texts]
        rankings = self.model.rank([mended.text for mended in mendings])
        for text, mended, ranking in zip(texts, mendings, rankings, strict=True):
            if mended.unknown:
                nearest = ranking.queries[:_NEIGHBOURS].tolist()
                mended = mend_from(mended, [self.model.queries[row] for row in nearest])
            yield Case(text, mended, reader.read(mended.text), self.row_of(mended.text), ranking)

    def incomprehension(self, case: Case) -> str | None:
        """Why no candidate is worth a look, if that is so."""
        unknown = set(map(stem, case.mended.unknown))
        if unknown.issuperset(case.facts.words) and case.meant is None:
            foreign = unknown and not self.guards.spelling.knows_script_of(case.text)
            return UNKNOWN_SCRIPT if foreign else NO_KNOWN_WORDS
        return NOT_SOLD if case.facts.head in unknown and len(case.facts.head) > 3 else None

    def picks(self, case: Case, top: int, taken: Collection[int] = ()) -> list[int]:
        """The places of up to `top` safe candidates, surest first, with no wording twice."""
        query, seen, picks = case.facts, set(taken), []
        # A guess at a word may have made "sandbag" of "handbag". The rewrite must bear it out.
        guessed = case.mended.text != case.text and case.meant is None
        in_common = min(2, len(set(query.words))) if guessed else 0
        for place, row in self._shortlist(case):
            rewrite = self._facts(row)
            if in_common and len(set(query.words).intersection(rewrite.words)) < in_common:
                continue
            if (wording := rewrite.wording) not in seen and not objection(query, rewrite):
                seen.add(wording)
                picks.append(place)
                if len(picks) == top:
                    break
        return sorted(picks, key=lambda place: -case.ranking.relevant[place])

    def why_none(self, case: Case) -> str:
        """What ruled out the likeliest other candidate."""
        ranking = case.ranking
        for place in (-ranking.relevant).argsort(kind="stable")[:_NEIGHBOURS].tolist():
            row = int(ranking.queries[place])
            if ranking.relevant[place] < FLOOR:
                break
            if self.model.queries[row] != case.text:
                if fault := objection(case.facts, self._facts(row)):
                    return DIFFERENT.format(fault)
                if self.flags[row] & UNAVAILABLE:
                    return OUT_OF_STOCK
        return NOTHING_CLOSE

    def _shortlist(self, case: Case) -> list[tuple[int, int]]:
        """(place, row), likeliest first, of the candidates that the stored digests let through."""
        query, ranking = case.facts, case.ranking
        barred = PERSONAL | UNAVAILABLE | (0 if query.brands or query.colours else NARROWING)
        rows = ranking.queries
        passing = self.guards.signatures[rows] == query.signature
        passing &= ranking.relevant >= FLOOR
        passing &= self.flags[rows] & (barred | MISSPELT) == 0
        order = (-ranking.relevant).argsort(kind="stable")
        places = order[passing[order]]
        found = list(zip(places.tolist(), rows[places].tolist(), strict=True))
        if case.meant is None:
            return found
        found = [each for each in found if each[1] != case.meant]
        # The query that a typo stands for needs no vote, and may itself be oddly spelt.
        if case.mended.text != case.text and not self.flags[case.meant] & barred:
            return [(place, case.meant) for place in np.flatnonzero(rows == case.meant)] + found
        return found
