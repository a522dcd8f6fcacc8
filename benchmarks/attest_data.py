"""The three real logs, as the paper's protocol takes them."""

import numpy as np

from nearkin.graph.searches import SearchGraph
from nearkin.ingest.products import read_products
from nearkin.ingest.searches import read_logs

from .common import DATA

LOGS = ("home-depot", "best-buy-xbox", "amazon-esci")


def whole_log(name: str) -> SearchGraph:
    [(log, _)] = read_logs([DATA / name / "log.csv.xz"])
    catalogue = DATA / name / "products.csv.xz"
    return SearchGraph.from_pairs(
        log.pairs, read_products(catalogue)[0] if catalogue.exists() else ()
    )


def connected_log(name: str) -> SearchGraph:
    """Without the queries that share no product."""
    graph = whole_log(name)
    return graph.keeping(np.flatnonzero(graph.shares_a_product))
