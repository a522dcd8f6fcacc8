"""Distilling a pretrained encoder into the tables, by ridge regression.

Each trigram gains dimensions in which a text's sum imitates the teacher's vector. Trigrams alone
keep too little of that, so whole words get rows too: the log's, and all that the teacher knows.
That lends a meaning to words which the log has seldom or never seen.
"""

from collections import Counter

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from scipy.sparse.linalg import LinearOperator, cg, norm

from ....graph.searches import SearchGraph
from ..encoder import Encoder, unit
from ..glossary import Glossary, words_of
from ..pretrained import pretrained

DIMENSIONS = 128
MOST_TEXTS, MOST_WORDS = 30_000, 30_000  # each costs a run of the teacher
PENALTY = 0.05
WORD_FREEDOM = 3.0  # a word's row may grow this much longer than a trigram's, for the same penalty
LONE_WORD_WEIGHT = 0.5  # of a word as an example, beside a query
ITERATIONS = 25


class Teacher:
    def __init__(self, name: str) -> None:
        self._model = pretrained(name)

    def teach(self, encoder: Encoder, graph: SearchGraph) -> Encoder:
        texts = _thinned([*graph.queries, *filter(None, graph.titles)], MOST_TEXTS)
        used = Counter(word for text in texts for word in words_of(text)).most_common(MOST_WORDS)
        words = sorted({*dict(used), *_thinned(self._model.words, MOST_WORDS)})
        by_trigram, by_word = _tokens(encoder, words, texts + words)
        tokens = hstack([by_trigram, by_word], format="csr")

        # Rare tokens say more, as in tf-idf, and so the penalty is lighter on them.
        frequency = np.bincount(
            tokens[: len(texts)].indices, minlength=len(encoder.vectors) + len(words)
        )
        freedom = (np.log((1 + len(texts)) / (1 + frequency)) + 1).astype(np.float32)
        freedom[len(encoder.vectors) :] *= WORD_FREEDOM
        examples = tokens @ diags_array(freedom)
        weights = np.repeat(np.float32([1, LONE_WORD_WEIGHT]), [len(texts), len(words)])
        examples = diags_array(weights / norm(examples, axis=1).clip(min=1e-9)) @ examples
        targets = weights[:, None] * self._targets(texts, words)
        table = freedom[:, None] * _ridge(examples.tocsr(), targets)

        # The log and the teacher get an equal say in a usual query's embedding.
        sums = by_trigram[: len(texts)] @ encoder.vectors, tokens[: len(texts)] @ table
        own, taught = (np.median(np.linalg.norm(part, axis=1)) for part in sums)
        trigram_rows, word_rows = np.split(table * (own / taught), [len(encoder.vectors)])
        return Encoder(
            encoder.vocabulary,
            np.hstack([encoder.vectors, trigram_rows]),
            np.pad(encoder.attention, [(0, 0), (0, table.shape[1])]),
            encoder.effort,
            Glossary(words, word_rows),
        )

    def _targets(self, texts: list[str], words: list[str]) -> np.ndarray:
        """The teacher's vectors, centred, on axes that do not depend on the log."""
        own_words = self._model.embed(_thinned(self._model.words, MOST_WORDS))
        centre = own_words.mean(axis=0)
        axes = np.linalg.eigh(np.cov(own_words.T, dtype=np.float32))[1][:, ::-1][:, :DIMENSIONS]
        of_texts, of_words = self._model.embed(texts), self._model.embed(words)
        return unit(np.vstack([of_texts - of_texts.mean(axis=0), of_words - centre]) @ axes)


def _tokens(encoder: Encoder, words: list[str], texts: list[str]) -> tuple[csr_array, csr_array]:
    """texts x trigrams and texts x words: the weights with which `Encoder.embed` adds rows."""
    bags, glossary = encoder.vocabulary.bags(texts), Glossary(words, np.empty((len(words), 0)))
    rows = [glossary.rows(text) for text in texts]
    columns, starts = [row for found in rows for row in found], np.cumsum([0, *map(len, rows)])
    scores, ones = encoder.scores(bags).astype(np.float32), np.ones(len(columns), np.float32)
    return (
        csr_array((scores, bags.ids, bags.offsets), (len(texts), len(encoder.vectors))),
        csr_array((ones, columns, starts), (len(texts), len(words))),
    )


def _ridge(inputs: csr_array, targets: np.ndarray) -> np.ndarray:
    """(X'X + penalty I) V = X'Y, for all columns at once, by conjugate gradients."""
    transposed = inputs.T.tocsr()
    wanted = transposed @ targets
    diagonal = (inputs.power(2).sum(axis=0) + PENALTY).repeat(targets.shape[1])

    def product(flat: np.ndarray) -> np.ndarray:
        return (transposed @ (inputs @ flat.reshape(wanted.shape))).ravel() + PENALTY * flat

    system = LinearOperator((wanted.size, wanted.size), product, dtype=np.float32)
    solution, _ = cg(system, wanted.ravel(), maxiter=ITERATIONS, M=diags_array(1 / diagonal))
    return solution.reshape(wanted.shape)


def _thinned(texts: list[str], most: int) -> list[str]:
    return texts[:: len(texts) // most + 1]
