"""Vectors for whole words. Only a model that was trained with a teacher has any."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .trigrams import padded


def words_of(text: str) -> list[str]:
    return padded(text).split()


@dataclass(frozen=True)
class Glossary:
    words: list[str]
    vectors: np.ndarray  # words x the encoder's last dimensions, which are the teacher's

    @property
    def dimensions(self) -> int:
        return self.vectors.shape[1]

    def sums(self, texts: Sequence[str]) -> np.ndarray:
        """Per text, the sum of its words' vectors."""
        rows = ([self._row[w] for w in words_of(text) if w in self._row] for text in texts)
        return np.stack([self.vectors[found].sum(axis=0) for found in rows])

    def without(self, words: Collection[str]) -> "Glossary":
        kept = [row for row, word in enumerate(self.words) if word not in words]
        return Glossary([self.words[row] for row in kept], self.vectors[kept])

    @cached_property
    def _row(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}


NO_GLOSSARY = Glossary([], np.zeros((0, 0), np.float32))
