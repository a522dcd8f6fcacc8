"""Where a shop's words are used: in which queries and titles, and so for which products."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from ....graph.searches import SearchGraph
from ....graph.text import normal_form
from .tokens import tokens


class Usage:
    def __init__(self, graph: SearchGraph) -> None:
        self.graph = graph
        self.queries = [tokens(query) for query in graph.queries]
        self.titles = [tokens(normal_form(product.title or "")) for product in graph.products]
        self.in_titles = Counter(word for title in self.titles for word in title)
        # A busy query counts for more, but not so much that a popular mistake becomes the word.
        searches = graph.query_counts / np.diff(graph.counts.indptr).clip(1)
        self._weights = np.ceil(np.sqrt(searches)).astype(int).clip(1).tolist()
        self.counts: Counter[str] = Counter()
        for words, weight in self.texts():
            for word in words:
                if word[0].isalpha():
                    self.counts[word] += weight

    def texts(self) -> Iterator[tuple[list[str], int]]:
        """The words of each query and title, with its weight."""
        yield from zip(self.queries, self._weights, strict=True)
        yield from ((title, 1) for title in self.titles)

    def share_a_product(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        """Is a product reached by both terms? The first, which may be two words, is the rarer."""
        if not pairs:
            return []
        number = {term: i for i, term in enumerate({term for pair in pairs for term in pair})}
        by_query = incidence(self.queries, number).T @ self.graph.counts
        products = csr_array(by_query + incidence(self.titles, number).T)
        products.sort_indices()
        rare, common = np.array([[number[term] for term in pair] for pair in pairs]).T
        entries = products[rare].tocoo()
        both = products[common[entries.row], entries.col]
        return (np.bincount(entries.row, both, len(pairs)) > 0).tolist()


def incidence(texts: Sequence[list[str]], number: dict[str, int]) -> csr_array:
    """Texts x terms. A term is a word, or two with a space between."""
    starts = {term.partition(" ")[0] for term in number if " " in term}
    columns, ends = [], [0]
    for words in texts:
        if not starts.isdisjoint(words):
            words = [*words, *map(" ".join, pairwise(words))]
        columns += [number[term] for term in number.keys() & words]
        ends.append(len(columns))
    entries = np.ones(len(columns)), np.array(columns, np.int64), np.array(ends)
    return csr_array(entries, shape=(len(texts), len(number)))
