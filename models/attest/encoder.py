"""The trained encoder: a table of trigrams, and the weighted mean over it (section 2.2).

weight_i = softmax_i(W_i . v_i)        query = sum_i weight_i v_i
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from .. import storage
from .trigrams import Bags, Vocabulary


@dataclass(frozen=True)
class Encoder:
    vocabulary: Vocabulary
    vectors: np.ndarray  # v: trigrams x dimensions
    attention: np.ndarray  # W: positions x dimensions
    effort: np.ndarray  # per trigram, the optimiser's sum of squared gradients, for training on

    @property
    def dimensions(self) -> int:
        return self.vectors.shape[1]

    @cached_property
    def logits(self) -> np.ndarray:
        """trigrams x positions"""
        return self.vectors @ self.attention.T

    def weights(self, bags: Bags) -> np.ndarray:
        """Each trigram's attention. Those of one text add up to 1."""
        owners = bags.owners
        scores = np.exp(self.logits[bags.ids, bags.positions], dtype=np.float64)
        return (scores / np.bincount(owners, scores)[owners]).astype(np.float32)

    def pool(self, bags: Bags) -> np.ndarray:
        """Unit vectors, texts x dimensions. A text with no known trigram gets zeros."""
        weights = self.weights(bags)
        if bags.size == 1:  # building a sparse matrix would take longer than the sum
            return unit(weights[None] @ self.vectors[bags.ids])
        from scipy.sparse import csr_array

        shape = bags.size, len(self.vocabulary)
        return unit(csr_array((weights, bags.ids, bags.offsets), shape) @ self.vectors)

    def embed(self, texts: list[str]) -> np.ndarray:
        """`texts` are in normal form."""
        return self.pool(self.vocabulary.bags(texts))

    def save(self, folder: Path) -> None:
        tables = {"vectors": self.vectors, "attention": self.attention, "effort": self.effort}
        storage.save(folder, "encoder", {"keys": self.vocabulary.keys, **tables})

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays, _ = storage.load(folder, "encoder")
        return cls(Vocabulary(arrays.pop("keys")), **arrays)


def unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[:, None]
