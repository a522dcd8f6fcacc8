"""From the model's candidates to the rewrites that are safe to show, or the reason for none."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from .guards.facts import Facts
from .guards.mending import Mended, mend, mend_from
from .guards.objections import objection
from .guards.shop import MISSPELT, NARROWING, PERSONAL, Guards
from .guards.tokens import stem
from .model import Model, Ranking

UNAVAILABLE = 8  # a flag beside the guards' own
FLOOR = 0.25  # of confidence. Below it, most rewrites read as nonsense.
_FLOOR_FOR_OTHER_WORDS = 0.4  # for a rewrite that has no word of an unknown query
_HOPELESS = 0.1
_FOCUS = 0.15
_NEIGHBORS = 5
_FACTS_KEPT = 50_000

UNKNOWN_SCRIPT = "the shop's queries are not written in this script"
NO_KNOWN_WORDS = "no known words"
NOT_SOLD = "the shop does not seem to sell this"
NOTHING_CLOSE = "no other known query is close enough"
OUT_OF_STOCK = "the closest known queries lead only to unavailable products"
DIFFERENT = "the closest known queries differ in {}"

Candidate = tuple[float, int, int]  # its chance, its place in the ranking, its row in the model


class Case(NamedTuple):
    """A query as it was understood."""

    text: str  # in normal form
    mended: Mended
    facts: Facts
    meant: int | None  # the row of the mended text, if that is a known query
    meant_at: int | None  # and its place, if it is among the candidates
    ranking: Ranking
    likely: list[Candidate]  # those above the floor, likeliest first


class Selector:
    def __init__(self, model: Model, guards: Guards, unavailable: np.ndarray) -> None:
        """`unavailable` marks the known queries that have nothing left to sell."""
        self.model, self.guards = model, guards
        # A memoryview gives up one item several times faster than an array does.
        self.flags = (guards.flags | unavailable * np.uint8(UNAVAILABLE)).data
        self._signatures = guards.signatures.data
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
                nearest = ranking.queries[:_NEIGHBORS].tolist()
                mended = mend_from(mended, [self.model.queries[row] for row in nearest])
            facts, meant = reader.read(mended.text), self.row_of(mended.text)
            rows = ranking.queries.tolist()
            meant_at = rows.index(meant) if meant is not None and meant in rows else None
            yield Case(text, mended, facts, meant, meant_at, ranking, _likely(ranking, rows))

    def incomprehension(self, case: Case) -> str | None:
        """Why no candidate is worth a look, if that is so."""
        unknown = set(map(stem, case.mended.unknown))
        if unknown.issuperset(case.facts.words) and case.meant is None:
            foreign = unknown and not self.guards.spelling.knows_script_of(case.text)
            return UNKNOWN_SCRIPT if foreign else NO_KNOWN_WORDS
        return NOT_SOLD if case.facts.head in unknown and len(case.facts.head) > 3 else None

    def picks(self, case: Case, top: int, taken: Sequence[str] = ()) -> list[int]:
        """The places of up to `top` safe candidates, surest first.

        Of near-copies, the one searched most has the place. Wordings in `taken` get none.
        """
        events, rows = self.model.tables.query_events, case.ranking.queries
        wordings, picks = list(taken), []
        for place, row, wording in self._safe(case):
            if (copied := _near_copy(wording, wordings)) is None:
                if len(picks) == top:
                    break
                wordings.append(wording)
                picks.append(place)
            elif (at := copied - len(taken)) >= 0 and (rival := rows[picks[at]]) != case.meant:
                picks[at] = place if events[row] > events[rival] else picks[at]
        return sorted(picks, key=case.ranking.relevant.item, reverse=True)

    def why_none(self, case: Case) -> str:
        """What ruled out the likeliest other candidate."""
        for _, _, row in case.likely[:_NEIGHBORS]:
            if self.model.queries[row] != case.text:
                if fault := objection(case.facts, self._facts(row), self.guards.goods):
                    return DIFFERENT.format(fault)
                if self.flags[row] & UNAVAILABLE:
                    return OUT_OF_STOCK
        is_foreign = case.meant is None and case.ranking.relevant.max() < _HOPELESS
        return NOT_SOLD if is_foreign else NOTHING_CLOSE

    def _safe(self, case: Case) -> Iterator[tuple[int, int, str]]:
        """(place, row, wording) of each candidate that passes, likeliest first."""
        query, words = case.facts, set(case.facts.words)
        # A guess at a word may have made "sandbag" of "handbag". The rewrite must bear it out.
        guessed = case.mended.text != case.text and case.meant is None
        needed = min(2, len(words)) if guessed else 0
        floor = _FLOOR_FOR_OTHER_WORDS if case.meant is None else 0
        for chance, place, row in self._shortlist(case):
            rewrite = self._facts(row)
            shared = len(words.intersection(rewrite.words))
            is_related = shared >= needed and (shared or chance >= floor)
            if is_related and not objection(query, rewrite, self.guards.goods):
                yield place, row, rewrite.wording

    def _shortlist(self, case: Case) -> Iterator[Candidate]:
        """Those that the stored digests let through, so that few texts have to be read."""
        query, ranking, flags = case.facts, case.ranking, self.flags
        barred = PERSONAL | UNAVAILABLE | (0 if query.brands or query.colors else NARROWING)
        # The query that a typo stands for needs no vote, and may itself be oddly spelt.
        if case.meant_at is not None and case.mended.text != case.text:
            row = ranking.queries.item(case.meant_at)
            if not flags[row] & barred:
                yield 1, case.meant_at, row
        if case.likely:
            signature, focus = query.signature, ranking.focus.tolist()
            # A busy query such as "video games" shares a stray click with everything.
            least_focus, barred = _FOCUS * max(focus), barred | MISSPELT
            for chance, place, row in case.likely:
                fits = self._signatures[row] == signature and not flags[row] & barred
                if fits and focus[place] >= least_focus and row != case.meant:
                    yield chance, place, row


def _likely(ranking: Ranking, rows: list[int]) -> list[Candidate]:
    everyone = zip(ranking.relevant.tolist(), count(), rows)
    return sorted([each for each in everyone if each[0] >= FLOOR], reverse=True)


def _near_copy(wording: str, others: Sequence[str]) -> int | None:
    """The position of a wording that is at most a slip for each eight letters away."""
    slips = min(len(wording) // 8, 2)
    for at, other in enumerate(others):
        if OSA.distance(wording, other, score_cutoff=slips) <= slips:
            return at
    return None
