"""Each document's nearest by tf-idf cosine, found a block at a time with no N x N matrix."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ...graph.progress import track
from .vocabulary import word_counts

EXACT_UP_TO = 25_000  # documents; beyond it, exact search's quadratic time begins to tell
POSTINGS_READ = 12_000  # for each document, by the approximate search
RESCORED = 400
_BLOCK_CELLS = 4_000_000


class Edges(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    cosines: np.ndarray

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def neighbor_count(documents: int) -> int:
    """25, or fewer in a collection whose topics have fewer members than that."""
    return int(np.clip(np.sqrt(documents) / 2.5, 2, 25))


def nearest_neighbors(tfidf: csr_array, rows: range, k: int, exact: bool | None = None) -> Edges:
    """Edges from each of `rows` to its k nearest others. Sharing no word is not being near."""
    if exact is None:
        exact = len(word_counts(tfidf)) <= EXACT_UP_TO
    queries = tfidf[rows.start : rows.stop]
    scored = _all_cosines(queries, tfidf) if exact else _likely_cosines(queries, tfidf)
    targets, cosines = np.zeros((len(rows), k), np.int64), np.zeros((len(rows), k), np.float32)
    for i, (others, similarity) in enumerate(scored):
        similarity[others == rows[i]] = 0
        best = _largest(similarity, k)
        targets[i, : len(best)], cosines[i, : len(best)] = others[best], similarity[best]
    found = cosines > 0
    return Edges(rows.start + found.nonzero()[0], targets[found], cosines[found].clip(max=1))


def cosine_rows(queries: csr_array, tfidf: csr_array) -> Iterator[np.ndarray]:
    """For each query, its cosine with every document."""
    postings = tfidf.T.tocsr()
    for block in _blocks(queries, _BLOCK_CELLS // max(len(word_counts(tfidf)), 1)):
        yield from (block @ postings).toarray()


def _all_cosines(queries: csr_array, tfidf: csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    everyone = np.arange(len(word_counts(tfidf)))
    return ((everyone, row) for row in cosine_rows(queries, tfidf))


def _likely_cosines(
    queries: csr_array, tfidf: csr_array
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Candidates from the heaviest terms of each dot product, then their exact cosines.

    The work for a document is capped, so the whole grows in step with the collection.
    """
    postings = _TieredPostings(tfidf)
    dense = np.zeros(postings.words, np.float32)
    for block in _blocks(queries, _BLOCK_CELLS // POSTINGS_READ):
        partial = postings.partial_cosines(block)
        for (others, scores), (words, weights) in zip(_rows(partial), _rows(block), strict=True):
            candidates = others[_largest(scores, RESCORED)]
            dense[words] = weights
            yield candidates, tfidf[candidates] @ dense
            dense[words] = 0


class _TieredPostings:
    """Each word's documents, heaviest first, cut into tiers that double in length."""

    def __init__(self, tfidf: csr_array) -> None:
        by_word = tfidf.T.tocsr()
        for documents, weights in _rows(by_word):
            order = np.argsort(-weights, kind="stable")
            documents[:], weights[:] = documents[order], weights[order]
        holders = word_counts(by_word)
        cuts = np.minimum(np.r_[0, 2 ** np.arange(5, 14)], holders[:, None])  # (words, tiers + 1)
        starts = (by_word.indptr[:-1, None] + cuts).ravel()
        # A row for each tier of each word. Its last row, the light remainder, is never read.
        ends = np.append(starts, by_word.nnz).astype(by_word.indptr.dtype)
        shape = len(starts), len(word_counts(tfidf))
        self._tiers = csr_array((by_word.data, by_word.indices, ends), shape=shape)
        self._sizes = np.diff(cuts, append=cuts[:, -1:])
        middles = (starts + self._sizes.ravel() // 2).clip(max=by_word.nnz - 1)
        self._typical = by_word.data[middles].reshape(cuts.shape) * (self._sizes > 0)
        self.words = len(holders)

    def partial_cosines(self, queries: csr_array) -> csr_array:
        tiers, weights = zip(*(self._worth_reading(*row) for row in _rows(queries)), strict=True)
        ends = np.cumsum([0, *map(len, tiers)], dtype=np.int32)
        parts = np.concatenate(weights), np.concatenate(tiers, dtype=np.int32), ends
        return csr_array(parts, shape=(len(tiers), self._sizes.size)) @ self._tiers

    def _worth_reading(self, words: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        gains = weights[:, None] * self._typical[words]
        word, tier = gains.nonzero()
        order = np.argsort(-gains[word, tier])
        word, tier = word[order], tier[order]
        read = self._sizes[words[word], tier].cumsum() <= POSTINGS_READ
        return words[word[read]] * gains.shape[1] + tier[read], weights[word[read]]


def _blocks(matrix: csr_array, size: int) -> Iterator[csr_array]:
    size = max(size, 1)
    for start in track(range(0, len(word_counts(matrix)), size), "Finding neighbours"):
        yield matrix[start : start + size]


def _rows(matrix: csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Views of each row's columns and values."""
    for start, end in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
        yield matrix.indices[start:end], matrix.data[start:end]


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]
