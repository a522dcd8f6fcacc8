"""The paper's baseline, prepared once so that it answers a single query at once."""

import zlib
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csc_array

from ..baselines.lexical import BUCKETS
from ..trigrams import Vocabulary, trigrams


class TrigramHash:
    def __init__(self, known: Sequence[str]) -> None:
        vocabulary = Vocabulary.of(known)
        bags = vocabulary.bags(known)
        cells = bags.owners, _buckets(vocabulary.texts)[bags.ids]
        self._counts = csc_array((np.ones(len(bags.ids), np.int16), cells), (bags.size, BUCKETS))
        self.known, self._sizes = known, bags.lengths

    def nearest(self, query: str, top: int) -> list[tuple[str, float]]:
        """Known queries other than itself, with 1 - their Bray-Curtis distance."""
        buckets, counts = np.unique(_buckets(trigrams(query)), return_counts=True)
        cells = self._counts[:, buckets].tocoo()
        minima = np.bincount(cells.row, np.minimum(cells.data, counts[cells.col]), len(self._sizes))
        scores = 2 * minima / (counts.sum() + self._sizes)
        best: list[int] = (-scores).argsort(kind="stable")[: top + 1].tolist()
        found = [(self.known[row], float(scores[row])) for row in best if scores[row]]
        return [(text, score) for text, score in found if text != query][:top]


def _buckets(texts: list[str]) -> np.ndarray:
    return np.array([zlib.crc32(text.encode(errors="replace")) % BUCKETS for text in texts], int)
