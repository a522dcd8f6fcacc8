"""Finding the known queries nearest to a vector: exactly in a small log, else through faiss."""

from typing import Any, Self

import faiss
import numpy as np

from ...graph.progress import track
from .candidates import NEAREST
from .tables import Vectors

BLOCK = 50_000
EXACT_UP_TO = 10_000
RECALL = 0.98  # of the ten nearest, on the probes; a margin over the 0.97 that is promised


class NearestIndex:
    """Large indexes are inverted lists, a byte a dimension.

    Product quantisation is quicker, but cannot tell apart the thousands of queries around a hub.
    """

    def __init__(self, index: faiss.Index, memory: np.ndarray | None = None) -> None:
        self._index, self._memory = index, memory

    @classmethod
    def build(cls, vectors: Vectors, probes: np.ndarray, seed: int = 0) -> Self:
        """`probes` are vectors like those that will be asked about."""
        size, dimensions = vectors.codes.shape
        if size <= EXACT_UP_TO:
            index = faiss.IndexFlatIP(dimensions)
            index.add(vectors.take())
            return cls(index)
        lists = _lists_for(size)
        layout = f"IVF{lists},SQ8"
        index: Any = faiss.index_factory(dimensions, layout, faiss.METRIC_INNER_PRODUCT)
        index.cp.niter = 8
        index.train(vectors.take(np.random.default_rng(seed).choice(size, 48 * lists, False)))
        _fill(index, vectors)
        built, truth = cls(index), exact_nearest(vectors, probes, 10)
        while index.nprobe < lists and built.recall(probes, truth) < RECALL:
            index.nprobe = min(int(index.nprobe * 1.3) + 1, lists)
        return built

    def refilled(self, vectors: Vectors) -> Self | None:
        """Much the same vectors in the same lists, or None if the log has outgrown those."""
        lists, wanted = getattr(self._index, "nlist", 0), _lists_for(len(vectors.codes))
        if not 0.9 * wanted < lists < 1.1 * wanted:
            return None
        index = faiss.deserialize_index(self.to_array())
        index.reset()
        _fill(index, vectors)
        return type(self)(index)

    def search(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, NEAREST) rows, with -1 where fewer were found."""
        return self._index.search(vectors, NEAREST)[1]

    def recall(self, probes: np.ndarray, truth: np.ndarray) -> float:
        return float((self.search(probes)[:, None] == truth[:, :, None]).any(axis=2).mean())

    def to_array(self) -> np.ndarray:
        return faiss.serialize_index(self._index)

    @classmethod
    def from_array(cls, array: np.ndarray) -> Self:
        """The index reads `array` in place, and so must keep it."""
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(array), array.size)  # pyright: ignore
        return cls(faiss.read_index(reader), array)


def exact_nearest(vectors: Vectors, probes: np.ndarray, k: int) -> np.ndarray:
    heap = faiss.ResultHeap(len(probes), k, keep_max=True)
    for start in range(0, len(vectors.codes), BLOCK):
        block = vectors.take(slice(start, start + BLOCK))
        scores, rows = faiss.knn(probes, block, k, faiss.METRIC_INNER_PRODUCT)
        heap.add_result(scores, rows + start)
    heap.finalize()
    return heap.I


def _lists_for(size: int) -> int:
    return min(int(2 * np.sqrt(size)), size // 48)


def _fill(index: faiss.Index, vectors: Vectors) -> None:
    for start in track(range(0, len(vectors.codes), BLOCK), "Indexing the known queries"):
        index.add(vectors.take(slice(start, start + BLOCK)))
