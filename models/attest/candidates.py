"""One query's candidate rewrites and their products, described for the ranker.

Candidates come three ways: near by embedding, alike by rare trigrams, and, through the graph,
selling what those two sell. These loops are compiled (see compiling.py). They take arrays out of
their tuples first: inside a loop, each such access would count a reference.
"""

from typing import NamedTuple

import numpy as np

from .tables import Lists, Tables, Vectors

NEAREST = 48  # asked of the vector index
SPELT_ALIKE = 24
POSTINGS = 1_500  # read per query, rarest trigram first
SIMILAR = 40  # kept of those two kinds
RELATED = 10  # added through the graph
LEADING_PRODUCTS = 3
LEXICAL_SHARE = 0.25

QUERY_FEATURES, PRODUCT_FEATURES = 12, 8
SIMILARITY, BEHIND_BEST = 0, 1  # columns of the query features


class Candidates(NamedTuple):
    queries: np.ndarray  # rows of the tables, most similar first
    query_features: np.ndarray
    products: np.ndarray
    product_features: np.ndarray
    # The edges between the two, as positions in `queries` and `products`, sorted by query
    edge_queries: np.ndarray
    edge_products: np.ndarray
    edge_shares: np.ndarray


def gather(
    tables: Tables, trigrams: np.ndarray, unknown: int, vector: np.ndarray, nearest: np.ndarray
) -> Candidates:
    """`trigrams` are the query's known ones; it has `unknown` more."""
    trigrams, _ = _group(trigrams)
    mass = np.zeros(len(tables.trigram_mass), np.float32)  # the query's, by trigram
    mass[trigrams] = tables.trigram_mass[trigrams]
    total = mass[trigrams].sum() + unknown * (np.log(len(tables.query_mass) + 1) + 1) ** 2 + 1e-9

    pool, _ = _group(np.concatenate((nearest[nearest >= 0], _spelt_alike(tables, trigrams))))
    similarity, _, _ = _compare(tables, pool, vector, mass, total)
    kept = _largest(similarity, SIMILAR)
    queries = np.concatenate((pool[kept], _related(tables, pool[kept], similarity[kept])))
    queries = queries[_largest(_compare(tables, queries, vector, mass, total)[0], len(queries))]

    owners, places = _entries(tables.query_products, queries)
    products, slots = _group(tables.query_products.items[places])
    length = np.log(len(trigrams) + unknown + 1)
    about_queries = _query_features(tables, queries, vector, mass, total, length)
    best = about_queries[0, SIMILARITY]
    about_products = _product_features(tables, products, vector, mass, total, length, best)
    shares = tables.query_shares[places]
    return Candidates(queries, about_queries, products, about_products, owners, slots, shares)


def _spelt_alike(tables: Tables, trigrams: np.ndarray) -> np.ndarray:
    postings = tables.trigram_queries
    sizes = _sizes(postings, trigrams)
    rarest = _largest(-sizes.astype(np.float32), len(sizes))
    read = trigrams[rarest[: max(1, (sizes[rarest].cumsum() <= POSTINGS).sum())]]
    owners, places = _entries(postings, read)
    queries, slots = _group(postings.items[places])
    shared = _sums(slots, tables.trigram_mass[read][owners], len(queries))
    return queries[_largest(shared / np.sqrt(tables.query_mass[queries]), SPELT_ALIKE)]


def _related(tables: Tables, similar: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """The other queries that best cover what the similar ones vote for."""
    owners, places = _entries(tables.query_products, similar)
    products, slots = _group(tables.query_products.items[places])
    weights = np.exp((similarity - similarity[0]) / np.float32(0.05))
    votes = _sums(slots, weights[owners] * tables.query_shares[places], len(products))
    _, places = _entries(tables.product_queries, products[_largest(votes, LEADING_PRODUCTS)])
    others = _group(np.concatenate((similar, tables.product_queries.items[places])))[0]
    others = others[len(similar) :]

    owners, places = _entries(tables.query_products, others)
    seen, slots = _group(np.concatenate((products, tables.query_products.items[places])))
    worth = np.zeros(len(seen), np.float32)
    worth[: len(products)] = np.sqrt(votes)
    return others[_largest(_sums(owners, worth[slots[len(products) :]], len(others)), RELATED)]


def _compare(
    tables: Tables, queries: np.ndarray, vector: np.ndarray, mass: np.ndarray, total: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Similarity, which mixes the embeddings' cosine and tf-idf's; that cosine; the shared mass."""
    cosine = _cosines(tables.query_vectors, queries, vector)
    shared = _shared_mass(tables.query_trigrams, queries, mass)
    lexical = shared / np.sqrt(total * tables.query_mass[queries])
    similarity = (1 - LEXICAL_SHARE) * cosine + LEXICAL_SHARE * lexical
    return similarity.astype(np.float32), cosine, shared


def _query_features(
    tables: Tables,
    queries: np.ndarray,
    vector: np.ndarray,
    mass: np.ndarray,
    total: float,
    length: float,
) -> np.ndarray:
    similarity, cosine, shared = _compare(tables, queries, vector, mass, total)
    crowding, masses, events = similarity[:10].mean(), tables.query_mass, tables.query_events
    products = _sizes(tables.query_products, queries)
    trigrams = _sizes(tables.query_trigrams, queries)
    features = np.empty((len(queries), QUERY_FEATURES), np.float32)
    for n, query in enumerate(queries):
        row = features[n]
        row[SIMILARITY], row[BEHIND_BEST] = similarity[n], similarity[n] - similarity[0]
        row[2], row[3], row[4] = cosine[n], shared[n] / total, shared[n] / masses[query]
        row[5], row[6] = np.log(n + 1), np.log(events[query])
        row[7], row[8] = np.log(products[n]), np.log(trigrams[n] + 1)
        row[9], row[10], row[11] = similarity[0], crowding, length
    return features


def _product_features(
    tables: Tables,
    products: np.ndarray,
    vector: np.ndarray,
    mass: np.ndarray,
    total: float,
    length: float,
    best: float,
) -> np.ndarray:
    cosine = _cosines(tables.product_vectors, products, vector)
    in_title = _shared_mass(tables.title_trigrams, products, mass)
    anywhere = in_title + _shared_mass(tables.product_trigrams, products, mass)
    titles = _sizes(tables.title_trigrams, products)
    degrees, events = tables.product_degrees, tables.product_events
    features = np.empty((len(products), PRODUCT_FEATURES), np.float32)
    for n, product in enumerate(products):
        row = features[n]
        row[0], row[1], row[2] = cosine[n], in_title[n] / total, anywhere[n] / total
        row[3], row[4], row[5] = titles[n] > 0, np.log(degrees[product]), np.log(events[product])
        row[6], row[7] = best, length
    return features


def _cosines(vectors: Vectors, rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    (codes, scales), cosines = vectors, np.empty(len(rows), np.float32)
    for n, row in enumerate(rows):
        dot = np.float32(0)
        for d in range(len(vector)):
            dot += np.float32(codes[row, d]) * vector[d]
        cosines[n] = dot * scales[row]
    return cosines


def _shared_mass(trigrams: Lists, rows: np.ndarray, mass: np.ndarray) -> np.ndarray:
    (starts, items), shared = trigrams, np.empty(len(rows), np.float32)
    for n, row in enumerate(rows):
        total = np.float32(0)
        for place in range(starts[row], starts[row + 1]):
            total += mass[np.uint32(items[np.uint64(place)])]  # unsigned: no test for a minus sign
        shared[n] = total
    return shared


def _sizes(lists: Lists, rows: np.ndarray) -> np.ndarray:
    return lists.starts[rows + 1] - lists.starts[rows]


def _entries(lists: Lists, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per item of the chosen lists: its list's position in `rows`, and its place in `items`."""
    starts, count = lists.starts, _sizes(lists, rows).sum()
    owners, places, at = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for n, row in enumerate(rows):
        for place in range(starts[row], starts[row + 1]):
            owners[at], places[at] = n, place
            at += 1
    return owners, places


def _group(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order of first sight, and where each value is among them.

    A hash table with linear probing: a sort here would take most of a query's time.
    """
    size = 8
    while size < 2 * len(values):
        size *= 2
    table = np.full(size, -1, np.int32)
    distinct, slots, count = np.empty(len(values), np.int64), np.empty(len(values), np.int64), 0
    for n, value in enumerate(values):
        cell = (np.int64(value) * 2654435761 >> 8) & (size - 1)
        while table[cell] >= 0 and distinct[table[cell]] != value:
            cell = (cell + 1) & (size - 1)
        if table[cell] < 0:
            table[cell], distinct[count] = count, value
            count += 1
        slots[n] = table[cell]
    return distinct[:count], slots


def _sums(slots: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    sums = np.zeros(size, np.float32)
    for n, slot in enumerate(slots):
        sums[slot] += values[n]
    return sums


def _largest(values: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k largest, largest first and stably, by insertion."""
    top, filled = np.empty(min(k, len(values)) + 1, np.int64), 0
    for n, value in enumerate(values):
        at = filled
        while at > 0 and values[top[at - 1]] < value:
            top[at] = top[at - 1]
            at -= 1
        top[at] = n
        filled = min(filled + 1, k)
    return top[:filled]
