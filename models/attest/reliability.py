"""How far the default answers can be trusted, measured on held-out queries.

Every held-out query counts, also one that shares no product with any known query: at answer time
nobody can leave those out. A rewrite is right if it shares one of the query's top products.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...graph.searches import SearchGraph
from . import metrics
from .answers import Answer
from .rewriter import Rewriter

PRECISIONS = (0.6, 0.8, 0.9)
MINIMA = (0.0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
BINS = 10


class Judged(NamedTuple):
    """(queries, 5), with a confidence of -1 in a place left empty."""

    confidence: np.ndarray
    right: np.ndarray
    scores: metrics.Scores


def reliability(rewriter: Rewriter, known: SearchGraph, held_out: SearchGraph) -> dict[str, Any]:
    """The figures of `guarded` answers, and of `raw` ones to show what the guards cost."""
    return {"queries": len(held_out.queries)} | {
        name: _figures(_judged(rewriter.rewrite(held_out.queries, raw=raw), known, held_out))
        for name, raw in (("guarded", False), ("raw", True))
    }


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The gap between confidence and precision in each tenth of the scale, weighted by its size."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / max(len(right), 1))


def coverage_at(precision: float, confidence: np.ndarray, right: np.ndarray) -> float:
    """The largest share of queries that some minimum confidence answers this precisely."""
    order = np.argsort(-confidence, kind="stable")
    ordered, answered = confidence[order], np.arange(1, len(order) + 1)
    is_cut = (ordered >= 0) & (ordered != np.append(ordered[1:], -1))  # a minimum cannot split ties
    precise = is_cut & (right[order].cumsum() >= precision * answered)
    return float(answered[precise].max(initial=0) / len(order))


def _judged(answers: Sequence[Answer], known: SearchGraph, held_out: SearchGraph) -> Judged:
    row = {query: n for n, query in enumerate(known.queries)}
    rows = np.full((len(answers), metrics.REWRITES), -1)
    confidence = np.full(rows.shape, -1.0)
    for n, answer in enumerate(answers):
        for place, rewrite in enumerate(sorted(answer.rewrites, key=lambda r: -r.confidence)):
            rows[n, place], confidence[n, place] = row[rewrite.query], rewrite.confidence
    sells, wanted = metrics.top_products(known.counts), metrics.top_products(held_out.counts)
    right = np.column_stack([sells[place].multiply(wanted).sum(axis=1) > 0 for place in rows.T])
    return Judged(confidence, right & (rows >= 0), metrics.score(rows, sells, wanted))


def _figures(judged: Judged) -> dict[str, Any]:
    """Coverage, and the precision beside it, are of each query's surest rewrite."""
    confidence, right, scores = judged
    given, first, first_right = confidence >= 0, confidence[:, 0], right[:, 0]
    return {
        "rewrites_per_query": float(given.sum(axis=1).mean()),
        "precision": _mean(right[given]),
        "recall": float(scores.recall.mean()),
        "calibration_error": calibration_error(confidence[given], right[given]),
        "coverage_at_precision": {str(p): coverage_at(p, first, first_right) for p in PRECISIONS},
        "by_minimum": [
            {
                "min_confidence": least,
                "coverage": _mean(first >= least),
                "precision": _mean(first_right[first >= least]),
            }
            for least in MINIMA
        ],
    }


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
