"""Random spanning forests, whose mixture stands in for the whole graph in SNUH's prior."""

from collections.abc import Callable

import numpy as np

from .neighbors import Edges

Choices = list[list[int]]  # for each document, its edges in the order in which they are tried


def draw_forests(
    edges: Edges, documents: int, forests: int, sharpness: float, stars: bool, seed: int
) -> Edges:
    """The edges of all the forests together, so an edge appears once for each that holds it."""
    random = np.random.default_rng(seed)
    grow: Callable[[int, Choices, list[int], list[bool]], list[int]] = _star if stars else _tree
    ends = np.bincount(edges.sources, minlength=documents).cumsum()[:-1]
    targets, chosen = edges.targets.tolist(), []
    for _ in range(forests):
        # Taking the first free edge in order of cos * sharpness + Gumbel noise is the same as
        # drawing among the free ones with probability proportional to exp(cos * sharpness).
        keys = edges.cosines * sharpness + random.gumbel(size=len(targets))
        choices = [part.tolist() for part in np.split(np.lexsort((keys, edges.sources)), ends)]
        visited = [False] * documents
        for root in random.permutation(documents).tolist():
            if not visited[root]:
                visited[root] = True
                chosen += grow(root, choices, targets, visited)
    return Edges(*(column[np.array(chosen, dtype=np.int64)] for column in edges))


def _tree(root: int, choices: Choices, targets: list[int], visited: list[bool]) -> list[int]:
    """Depth first, going back at each dead end."""
    path, chosen = [root], []
    while path:
        if not (untried := choices[path[-1]]):
            path.pop()
        elif not visited[target := targets[edge := untried.pop()]]:
            visited[target] = True
            chosen.append(edge)
            path.append(target)
    return chosen


def _star(root: int, choices: Choices, targets: list[int], visited: list[bool]) -> list[int]:
    """What the authors' code grows: the root takes all its free neighbours, and stops."""
    chosen = [edge for edge in choices[root] if not visited[targets[edge]]]
    for edge in chosen:
        visited[targets[edge]] = True
    return chosen
