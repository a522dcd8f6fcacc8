"""Finding the known queries nearest to a vector: exactly in a small log, else through faiss."""

from typing import Self

import faiss
import numpy as np

from .candidates import NEAREST
from .tables import Vectors

EXACT_UP_TO = 10_000
RECALL = 0.985  # of the ten nearest, on the probes; a margin over the 0.97 that is promised


class NearestIndex:
    """Large indexes are inverted lists of 4-bit codes. They only shortlist: `gather` re-scores."""

    def __init__(self, index: faiss.Index) -> None:
        self._index = index

    @classmethod
    def build(cls, vectors: Vectors, probes: np.ndarray, seed: int = 0) -> Self:
        """`probes` are vectors like those that will be asked about."""
        size, dimensions = vectors.codes.shape
        if size <= EXACT_UP_TO:
            index = faiss.IndexFlatIP(dimensions)
            index.add(vectors.take())
            return cls(index)
        lists = int(np.sqrt(size))
        layout = f"IVF{lists},PQ{dimensions // 2}x4fs"
        index = faiss.index_factory(dimensions, layout, faiss.METRIC_INNER_PRODUCT)
        index.cp.niter = 8
        index.train(vectors.take(np.random.default_rng(seed).choice(size, 48 * lists, False)))
        for start in range(0, size, 100_000):
            index.add(vectors.take(slice(start, start + 100_000)))
        built, truth = cls(index), exact_nearest(vectors, probes, 10)
        while index.nprobe < lists and built.recall(probes, truth) < RECALL:
            index.nprobe = min(int(index.nprobe * 1.4) + 1, lists)
        return built

    def search(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, NEAREST) rows, with -1 where fewer were found."""
        return self._index.search(vectors, NEAREST)[1]

    def recall(self, probes: np.ndarray, truth: np.ndarray) -> float:
        return float((self.search(probes)[:, None] == truth[:, :, None]).any(axis=2).mean())

    def to_array(self) -> np.ndarray:
        return faiss.serialize_index(self._index)

    @classmethod
    def from_array(cls, array: np.ndarray) -> Self:
        return cls(faiss.deserialize_index(array))


def exact_nearest(vectors: Vectors, probes: np.ndarray, k: int) -> np.ndarray:
    heap = faiss.ResultHeap(len(probes), k, keep_max=True)
    for start in range(0, len(vectors.codes), 100_000):
        block = vectors.take(slice(start, start + 100_000))
        scores, rows = faiss.knn(probes, block, k, faiss.METRIC_INNER_PRODUCT)
        heap.add_result(scores, rows + start)
    heap.finalize()
    return heap.I
