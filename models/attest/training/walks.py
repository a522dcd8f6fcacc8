"""The search graph in DGL, and the walks on it that say which queries belong together.

Walks stay on the bipartite graph. The query-query graph is never built: one product with 10,000
queries would give it 50 million edges.
"""

import dgl
import numpy as np
import torch
from dgl.convert import heterograph

from ....graph.searches import SearchGraph

RETRIES = 3
WALK_LENGTH = 3  # queries after the first, in a co-occurrence walk


class Walks:
    def __init__(self, graph: SearchGraph, weighted: bool = True) -> None:
        edges = graph.counts.tocoo()
        # DGL's weighted step takes time in proportion to a node's degree. A uniform step takes
        # constant time, so weight is given by repeating an edge: once more as its count doubles.
        copies = 1 + np.log2(edges.data.clip(min=1)).astype(np.int64) if weighted else 1
        queries = torch.from_numpy(edges.row.astype(np.int64).repeat(copies))
        products = torch.from_numpy(edges.col.astype(np.int64).repeat(copies))
        shared = torch.from_numpy(np.bincount(edges.col) > 1)[products]
        titled = torch.tensor([bool(product.title) for product in graph.products])[products]
        self.graph = heterograph(
            {
                ("query", "shares", "product"): (queries[shared], products[shared]),
                ("query", "named_by", "product"): (queries[titled], products[titled]),
                ("product", "sold_by", "query"): (products, queries),
            },
            {"query": len(graph.queries), "product": len(graph.products)},
        )

    def neighbors(self, queries: np.ndarray) -> np.ndarray:
        """For each query, another with a product in common; itself, where there is none."""
        found = queries.copy()
        for _ in range(RETRIES):
            home = np.flatnonzero(found == queries)
            ends = self._walk(queries[home], ["shares", "sold_by"])[:, -1]
            found[home[ends >= 0]] = ends[ends >= 0]
        return found

    def co_occurring(self, queries: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each query, one that a walk of fixed length from it passes, as GraphSAGE samples."""
        visited = self._walk(queries, ["shares", "sold_by"] * WALK_LENGTH)[:, 2::2]
        found = visited[np.arange(len(queries)), rng.integers(WALK_LENGTH, size=len(queries))]
        return np.where((found < 0) | (found == queries), self.neighbors(queries), found)

    def titled_products(self, queries: np.ndarray) -> np.ndarray:
        """For each query, one of its products that has a title, or -1."""
        return self._walk(queries, ["named_by"])[:, -1]

    def _walk(self, queries: np.ndarray, path: list[str]) -> np.ndarray:
        """(walks, 1 + steps) nodes, with -1 after a dead end."""
        if not len(queries) or not self.graph.num_edges(path[0]):
            return np.full((len(queries), len(path) + 1), -1)
        return dgl.sampling.random_walk(self.graph, queries, metapath=path)[0].numpy()
