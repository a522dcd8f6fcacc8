"""Binary codes, packed eight bits to a byte with the most significant bit first."""

from collections.abc import Iterator
from typing import NamedTuple

import faiss
import numpy as np

_QUERIES_AT_ONCE = 1_024


def pack(projections: np.ndarray) -> np.ndarray:
    return np.packbits(projections > 0, axis=-1)


def as_hex(code: np.ndarray) -> str:
    return code.tobytes().hex()


def as_signs(codes: np.ndarray) -> np.ndarray:
    """Each bit as -1 or +1."""
    return np.unpackbits(codes, axis=-1).astype(np.int8) * 2 - 1


def hamming(codes: np.ndarray, code: np.ndarray) -> np.ndarray:
    return np.bitwise_count(codes ^ code).sum(axis=-1, dtype=np.int32)


class Balance(NamedTuple):
    ones: list[float]  # for each bit, the share of codes that set it
    dead: int  # bits on which 99% of the codes agree


def balance(codes: np.ndarray) -> Balance:
    ones = np.unpackbits(codes, axis=-1).sum(axis=0) / max(len(codes), 1)
    return Balance(ones.tolist(), int((np.abs(ones - 0.5) >= 0.49).sum()))


class Shortlist(NamedTuple):
    rows: np.ndarray
    distances: np.ndarray


class HammingSearch:
    """Exact search that never cuts a tie, so that no answer depends on the order of the rows."""

    def __init__(self, codes: np.ndarray) -> None:
        self._index = faiss.IndexBinaryFlat(8 * codes.shape[1])
        self._index.add(codes)

    def nearest(self, queries: np.ndarray, top: int) -> Iterator[Shortlist]:
        """For each query, the `top` nearest codes and all that tie with the last, in any order."""
        stored = self._index.ntotal
        depth = min(4 * top, stored)  # as a rule, deep enough to see where the last tie ends
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            block = queries[start : start + _QUERIES_AT_ONCE]
            found = self._index.search(block, max(depth, 1))
            for query, distances, rows in zip(block, *found, strict=True):
                radius = distances[min(top, depth) - 1]
                if depth < stored and distances[-1] == radius:
                    yield self.within(query, radius)
                else:
                    kept = (distances <= radius) & (rows >= 0)
                    yield Shortlist(rows[kept], distances[kept])

    def within(self, query: np.ndarray, radius: int) -> Shortlist:
        _, distances, rows = self._index.range_search(query[None], int(radius) + 1)
        return Shortlist(rows, distances.astype(np.int32))
