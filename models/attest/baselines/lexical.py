"""Baselines that see only spelling."""

import zlib
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfTransformer

from ....graph.progress import track
from ....graph.searches import SearchGraph
from ..settings import Settings
from ..trigrams import Vocabulary
from .neighbours import Neighbours

BUCKETS = 300
BLOCK = 32


def trigram_hash(known: SearchGraph, queries: list[str], _: Settings) -> Neighbours:
    """The paper's baseline: trigram counts in 300 buckets, by Bray-Curtis distance.

    1 - distance = 2 sum(min(a, b)) / (sum(a) + sum(b)), and min(a, b) = sum over n of
    [a > n][b > n], so one sparse product gives all the minima.
    """
    texts = [*queries, *known.queries]
    vocabulary = Vocabulary.of(texts)
    buckets = np.array([zlib.crc32(text.encode()) % BUCKETS for text in vocabulary.texts])
    counts = _counts(vocabulary, texts, buckets, BUCKETS)
    levels = range(int(counts[: len(queries)].max()))
    unary = csr_array(hstack([counts > n for n in levels], dtype=np.float32))
    sizes, asked = counts.sum(axis=1), len(queries)
    return Neighbours.by_score(
        2 * minima / (sizes[rows, None] + sizes[asked:])
        for rows, minima in _products(unary[:asked], unary[asked:])
    )


def trigram_tfidf(known: SearchGraph, queries: list[str], _: Settings) -> Neighbours:
    vocabulary = Vocabulary.of(known.queries)
    columns = np.arange(len(vocabulary))
    asked, stored = (
        _counts(vocabulary, t, columns, len(columns)) for t in (queries, known.queries)
    )
    tfidf = TfidfTransformer(sublinear_tf=True).fit(stored)
    products = _products(csr_array(tfidf.transform(asked)), csr_array(tfidf.transform(stored)))
    return Neighbours.by_score(cosines for _, cosines in products)


def _counts(vocabulary: Vocabulary, texts: list[str], columns: np.ndarray, width: int) -> csr_array:
    bags = vocabulary.bags(texts)
    ones = np.ones(len(bags.ids), np.float32)
    counts = csr_array((ones, columns[bags.ids], bags.offsets), (len(texts), width))
    counts.sum_duplicates()
    return counts


def _products(asked: csr_array, known: csr_array) -> Iterator[tuple[slice, np.ndarray]]:
    for start in track(range(0, asked.shape[0], BLOCK), "Running a baseline"):
        rows = slice(start, min(start + BLOCK, asked.shape[0]))
        yield rows, np.ascontiguousarray((known @ asked[rows].T.toarray()).T)
