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
from .catalog import Catalog, Entry
from .codes import HammingSearch, Shortlist, as_hex, hamming
from .encoder import Encoder
from .vocabulary import with_values, word_counts
from .words import full_text, words

QUESTION_WORDS = 15  # an untitled text up to this long is a question, not a document
QUESTION_SHORTLIST = 2_000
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
    def __init__(self, encoder: Encoder, catalog: Catalog, codes: np.ndarray | None = None) -> None:
        self.encoder, self.catalog = encoder, catalog
        self.codes = encoder.codes(catalog.counts) if codes is None else codes
        # A document with no known word has only the bias for a code, and is never offered.
        self.readable = np.flatnonzero(word_counts(catalog.counts))

    def save(self, folder: Path) -> None:
        """The encoder is saved apart, as it outlives many changes to the documents."""
        counts = self.catalog.counts
        arrays = {"counts": counts.data, "words": counts.indices, "ends": counts.indptr}
        facts = {"model": self.encoder.facts["id"], "entries": self.catalog.entries}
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
        return cls(encoder, Catalog(entries, counts), arrays["codes"])

    def encoded(self) -> Iterator[Encoded]:
        """Every stored document's code."""
        sizes = word_counts(self.catalog.counts)
        for entry, code, size in zip(self.catalog.entries, self.codes, sizes, strict=True):
            yield Encoded(entry.id, as_hex(code) if size else None)

    def stored(self, id: str) -> Query:
        entries = self.catalog.entries
        row = bisect_left(entries, id, key=lambda entry: entry.id)
        if row == len(entries) or entries[row].id != id:
            raise NearkinError(
                f"No document has the id {id!r}. Check it, or run `nearkin ingest documents`."
            )
        return Query(id, self.catalog.counts[row : row + 1], self.codes[row], row)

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
        [(rows, distances)] = self.search.nearest(query.code[None], depth)
        rows, distances = self._others(query, Shortlist(self.readable[rows], distances))
        if by_words:
            best = np.lexsort((rows, distances, -self._bm25(query, rows)))[:top]
        else:
            best = np.lexsort((rows, -self.cosines(query.counts, rows), distances))[:top]
        neighbors = self._neighbors(Shortlist(rows[best], distances[best]))
        return Similar(query.encoded, neighbors, "words" if by_words else "distance")

    def cases(self, query: Query) -> Similar:
        """The slides' case table: a document at each of some growing distances, nearest first."""
        everyone = Shortlist(self.readable, hamming(self.codes[self.readable], query.code))
        rows, distances = self._others(query, everyone)
        if not query.counts.nnz or not len(rows):
            return Similar(query.encoded, [])
        chosen = {
            np.abs(distances - share * self.encoder.bits).argmin() for share in CASE_DISTANCES
        }
        picks = sorted(chosen, key=lambda pick: distances[pick])
        return Similar(query.encoded, self._neighbors(Shortlist(rows[picks], distances[picks])))

    @cached_property
    def search(self) -> HammingSearch:
        """Its rows are positions in `readable`."""
        return HammingSearch(self.codes[self.readable])

    def cosines(self, counts: csr_array, rows: np.ndarray) -> np.ndarray:
        tfidf = self.encoder.vocabulary.tfidf
        return tfidf(self.catalog.counts[rows]) @ tfidf(counts).toarray()[0]

    def _bm25(self, query: Query, rows: np.ndarray) -> np.ndarray:
        found = self.catalog.counts[rows][:, query.counts.indices]
        damping = _K1 * (1 - _B + _B * self._relative_lengths[rows])
        saturated = found.data / (found.data + damping.repeat(word_counts(found)))
        return with_values(found, saturated) @ self._rarity[query.counts.indices]

    @cached_property
    def _rarity(self) -> np.ndarray:
        holders = np.bincount(
            self.catalog.counts.indices, minlength=len(self.encoder.vocabulary.words)
        )
        return np.log1p((len(self.readable) - holders + 0.5) / (holders + 0.5))

    @cached_property
    def _relative_lengths(self) -> np.ndarray:
        lengths = self.catalog.counts.sum(axis=1)
        return lengths / lengths[self.readable].mean()

    def _others(self, query: Query, found: Shortlist) -> Shortlist:
        kept = found.rows != query.own_row
        return Shortlist(found.rows[kept], found.distances[kept])

    def _neighbors(self, found: Shortlist) -> list[Neighbor]:
        entries = (self.catalog.entries[row] for row in found.rows.tolist())
        columns = entries, found.distances.tolist(), map(as_hex, self.codes[found.rows])
        return [
            Neighbor(entry.id, entry.title, distance, entry.labels, entry.url, code)
            for entry, distance, code in zip(*columns, strict=True)
        ]


def _is_question(document: Document) -> bool:
    return not document.title and len(words(document.text)) <= QUESTION_WORDS
