"""Distilling a pretrained encoder into the trigram table.

The table learns to give the teacher's vector for the log's queries and for every word that the
teacher knows. That lends a meaning to words which the log has seldom or never seen.
"""

import numpy as np

from ..pretrained import pretrained
from .courses import Courses
from .trainer import Course

WEIGHT = 10.0  # 1 - cosine has far smaller gradients than the softmax at its temperature
MOST_QUERIES, MOST_WORDS = 30_000, 30_000


class Teacher:
    def __init__(self, name: str) -> None:
        self._model = pretrained(name)
        self._axes: np.ndarray | None = None
        self.words = _thinned(self._model.words, MOST_WORDS)

    def course(self, courses: Courses) -> Course:
        queries = _thinned(courses.graph.queries, MOST_QUERIES)
        repeats = max(len(self.words) // len(queries), 1)  # as many queries as words in a batch
        words = self._centred(self.words)
        if self._axes is None:  # from the words alone, so that every rank and update agrees
            self._axes = np.linalg.eigh(words.T @ words)[1][:, ::-1]
        vectors = np.concatenate([np.tile(self._centred(queries), (repeats, 1)), words])
        targets = np.zeros((len(vectors), courses.dimensions), np.float32)
        targets[:, : len(self._axes)] = vectors @ self._axes[:, : courses.dimensions]
        return courses.matching(
            courses.tokens.bags(queries * repeats + self.words), targets, WEIGHT
        )

    def _centred(self, texts: list[str]) -> np.ndarray:
        vectors = self._model.embed(texts)
        return vectors - vectors.mean(axis=0)


def _thinned(texts: list[str], most: int) -> list[str]:
    return texts[:: len(texts) // most + 1]
