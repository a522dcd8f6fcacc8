"""Search over the codes of a collection. This is all that answering needs: no torch, no Neo4j."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ...graph.corpus import Document
from ...graph.errors import NearkinError
from .. import storage
from .answers import Encoded, Neighbor, Order, Similar
from .codes import HammingSearch, Shortlist, as_hex, hamming
from .encoder import Encoder
from .listing import Entry, Listing
from .vocabulary import with_values, word_counts
from .words import full_text, words

QUESTION_WORDS = 15  # an untitled text up to this long is a question, not a document
QUESTION_SHORTLIST = 5_000
CASE_DISTANCES = (0.01, 0.08, 0.16, 0.28, 0.39, 0.55, 0.7)  # as shares of the code's length
_K1, _B = 1.2, 0.75  # BM25's usual constants


class Query(NamedTuple):
    id: str | None
    counts: csr_array  # one row
    code: np.ndarray
    own_row: int = -1  # a stored document is not its own neighbour
    is_question: bool = False

    @property
    def encoded(self) -> Encoded:
        return Encoded(self.id, as_hex(self.code) if self.counts.nnz else None)


class DocumentIndex:
    def __init__(self, encoder: Encoder, listing: Listing, codes: np.ndarray | None = None) -> None:
        self.encoder, self.listing = encoder, listing
        self.codes = encoder.codes(listing.counts) if codes is None else codes
        # A document with no known word has only the bias for a code, and is never offered.
        self.readable = np.flatnonzero(word_counts(listing.counts))

    def save(self, folder: Path) -> None:
        """The encoder is saved apart, as it outlives many changes to the documents."""
        counts = self.listing.counts
        arrays = {"counts": counts.data, "words": counts.indices, "ends": counts.indptr}
        facts = {"model": self.encoder.facts["id"], "entries": self.listing.entries}
        storage.save(folder, "documents", {**arrays, "codes": self.codes}, **facts)

    @classmethod
    def load(cls, folder: Path, encoder: Encoder) -> Self:
        arrays, facts = storage.load(folder, "documents")
        if facts["model"] != encoder.facts["id"]:
            raise NearkinError(
                "The documents' codes come from another model than the one served. "
                "Run `nearkin train snuh`."
            )
        entries = [
            Entry(id, title, tuple(labels), *rest) for id, title, labels, *rest in facts["entries"]
        ]
        parts = arrays["counts"], arrays["words"], arrays["ends"]
        counts = csr_array(parts, shape=(len(entries), len(encoder.vocabulary.words)))
        return cls(encoder, Listing(entries, counts), arrays["codes"])

    def encoded(self) -> Iterator[Encoded]:
        """Every stored document's code."""
        sizes = word_counts(self.listing.counts)
        for entry, code, size in zip(self.listing.entries, self.codes, sizes, strict=True):
            yield Encoded(entry.id, as_hex(code) if size else None)

    def stored(self, id: str) -> Query:
        entries = self.listing.entries
        row = bisect_left(entries, id, key=lambda entry: entry.id)
        if row == len(entries) or entries[row].id != id:
            raise NearkinError(
                f"No document has the id {id!r}. Check it, or run `nearkin ingest documents`."
            )
        return Query(id, self.listing.counts[row : row + 1], self.codes[row], row)

    def queries(self, documents: Sequence[Document]) -> list[Query]:
        counts = self.encoder.vocabulary.count(map(full_text, documents))
        codes = self.encoder.codes(counts)
        return [
            Query(document.id or None, counts[i : i + 1], codes[i], -1, _is_question(document))
            for i, document in enumerate(documents)
        ]

    def similar(self, query: Query, top: int, order: Order = "auto") -> Similar:
        """By distance, ties going to the higher tf-idf cosine; or a long shortlist by its words."""
        if not query.counts.nnz or not len(self.readable):
            return Similar(query.encoded, [])
        by_words = order == "words" or (order == "auto" and query.is_question)
        depth = max(top, QUESTION_SHORTLIST if by_words else 0) + (query.own_row >= 0)
        rows, distances = self.search.nearest(query.code, depth)
        found = _others(query, Shortlist(self.readable[rows], distances))
        counts = self.listing.counts[found.rows]
        if by_words:
            keys = found.distances, -self._bm25(counts, query.counts)
        else:
            keys = -self.encoder.vocabulary.cosines(counts, query.counts), found.distances
        best = found.where(np.lexsort((found.rows, *keys))[:top])  # the last key comes first
        return Similar(query.encoded, self._neighbors(best), "words" if by_words else "distance")

    def cases(self, query: Query) -> Similar:
        """The slides' case table: a document at each of some growing distances, nearest first."""
        found = _others(
            query, Shortlist(self.readable, hamming(self.codes[self.readable], query.code))
        )
        if not query.counts.nnz or not len(found.rows):
            return Similar(query.encoded, [])
        wanted = (share * self.encoder.bits for share in CASE_DISTANCES)
        picks = dict.fromkeys(np.abs(found.distances - distance).argmin() for distance in wanted)
        return Similar(query.encoded, self._neighbors(found.where(np.array(list(picks)))))

    @cached_property
    def search(self) -> HammingSearch:
        """Its rows are positions in `readable`."""
        return HammingSearch(self.codes[self.readable])

    def _bm25(self, counts: csr_array, query: csr_array) -> np.ndarray:
        rarity, mean_length = self._bm25_statistics
        shared = counts[:, query.indices]
        damping = _K1 * (1 - _B + _B * counts.sum(axis=1) / mean_length)
        saturated = shared.data / (shared.data + damping.repeat(word_counts(shared)))
        return with_values(shared, saturated) @ rarity[query.indices]

    @cached_property
    def _bm25_statistics(self) -> tuple[np.ndarray, float]:
        counts, documents = self.listing.counts, len(self.readable)
        holders = np.bincount(counts.indices, minlength=len(self.encoder.vocabulary.words))
        return np.log1p(
            (documents - holders + 0.5) / (holders + 0.5)
        ), counts.data.sum() / documents

    def _neighbors(self, found: Shortlist) -> list[Neighbor]:
        entries = [self.listing.entries[row] for row in found.rows.tolist()]
        codes = self.codes[found.rows].tobytes().hex(" ", self.codes.shape[1]).split()
        return [
            Neighbor(id, title, distance, labels, url, code)
            for (id, title, labels, url, _), distance, code in zip(
                entries, found.distances.tolist(), codes, strict=True
            )
        ]


def _others(query: Query, found: Shortlist) -> Shortlist:
    return found.where(found.rows != query.own_row)


def _is_question(document: Document) -> bool:
    return not document.title and len(words(document.text)) <= QUESTION_WORDS
