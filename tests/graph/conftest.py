from collections import Counter

import pytest

from nearkin.graph.searches import Log, Pair, Scope


@pytest.fixture(scope="session")
def log():
    """`log("monday", ("tv", "P1", 3), ...)`"""
    return lambda name, *rows: Log(Scope(name), f"{name}.csv", sorted(Pair(*row) for row in rows))


@pytest.fixture(scope="session")
def total():
    """The edges that some logs add up to, worked out without the database."""

    def total(*logs):
        counts = Counter()
        for query, product, events in (pair for log in logs for pair in log.pairs):
            counts[query, product] += events
        return counts

    return total
