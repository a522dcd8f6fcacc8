"""Bringing a model up to date with a graph that has changed a little."""

import numpy as np

from ....graph.searches import SearchGraph
from ..building import new_index, tabulate
from ..encoder import Encoder
from ..model import Model
from ..tables import Vectors, rows_in

# A stored vector stays as it is until its fresh value is further off than this cosine. Writing and
# indexing vectors is most of what a large training costs, and so an update can skip most of it.
STILL_CLOSE = 0.96
BLOCK = 50_000


def updated(model: Model, encoder: Encoder, graph: SearchGraph, keep_close: bool) -> Model:
    """`encoder` has gone on from the model's own. The ranker is kept."""
    new, old = tabulate(encoder, graph), model.tables
    ids = [product.id for product in graph.products]
    if keep_close:
        _keep_close(new.query_vectors, old.query_vectors, rows_in(model.queries, graph.queries))
        _keep_close(new.product_vectors, old.product_vectors, rows_in(model.products, ids))
    index = model.index.refilled(new.query_vectors) or new_index(encoder, graph, new)
    return Model(encoder, graph.queries, ids, new, index, model.ranker, dict(model.facts))


def _keep_close(new: Vectors, old: Vectors, old_rows: np.ndarray) -> None:
    both = np.flatnonzero(old_rows >= 0)
    for rows in np.array_split(both, len(both) // BLOCK + 1):
        rows = rows[np.einsum("nd,nd->n", new.take(rows), old.take(old_rows[rows])) > STILL_CLOSE]
        new.codes[rows], new.scales[rows] = old.codes[old_rows[rows]], old.scales[old_rows[rows]]
