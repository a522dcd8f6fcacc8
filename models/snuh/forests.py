"""Random spanning forests, whose mixture stands in for the whole graph in SNUH's prior."""

from collections.abc import Iterator

import numpy as np

from .neighbors import Edges


def draw_forests(
    edges: Edges, documents: int, forests: int, sharpness: float, stars: bool, seed: int
) -> Edges:
    """The edges of all the forests together, so an edge appears once for each that holds it."""
    random = np.random.default_rng(seed)
    ends = np.bincount(edges.sources + 1, minlength=documents + 1).cumsum().tolist()
    chosen = [np.zeros(0, np.int64)]
    for _ in range(forests):
        # Taking the first free edge in order of cos * sharpness + Gumbel noise is the same as
        # drawing among the free ones with probability proportional to exp(cos * sharpness).
        keys = edges.cosines * sharpness + random.gumbel(size=len(edges.sources))
        order = np.lexsort((-keys, edges.sources))
        roots = random.permutation(documents).tolist()
        chosen.append(order[list(_grow(roots, ends, edges.targets[order].tolist(), stars))])
    return Edges(*(column[np.concatenate(chosen)] for column in edges))


def _grow(roots: list[int], ends: list[int], targets: list[int], stars: bool) -> Iterator[int]:
    """One forest's edges, found depth first. With `stars`, the walk never leaves its root."""
    untried = [iter(range(ends[node], ends[node + 1])) for node in range(len(roots))]
    visited = [False] * len(roots)
    for root in roots:
        path = [] if visited[root] else [root]
        visited[root] = True
        while path:
            for edge in untried[path[-1]]:
                if not visited[target := targets[edge]]:
                    visited[target] = True
                    yield edge
                    if not stars:
                        path.append(target)
                    break
            else:
                path.pop()
