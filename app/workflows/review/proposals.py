"""Choosing the queries that most need a rule, and proposing one for each."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate, islice

from ....graph.errors import NearkinError
from ....graph.progress import advance, say
from ....graph.rules import Rule
from ....graph.store import rules, searches
from ....graph.text import normal_form
from ....ingest.options import Reading, Source
from ....ingest.queries import read_queries
from ....models.attest.guards.personal import looks_personal
from ...home import Home
from ..attest import serving

_HEAD_SHARE = 0.8
_ALWAYS_RARE, _NEVER_RARE = 5, 50  # searches
_QUERIES_AT_ONCE = 200


def propose(
    home: Home,
    source: Source | None,
    reading: Reading,
    limit: int,
    top: int,
    min_confidence: float,
    max_searches: int | None,
) -> list[Rule]:
    if limit < 1:
        raise NearkinError(f"limit is {limit}. Ask for 1 query or more.")
    rewriter = serving.rewriter(home)
    listed = None if source is None else _listed(source, reading)
    database = home.database()
    logged, known = searches.query_counts(database), rules.listed(database)
    most = rare_up_to(logged.values()) if max_searches is None else max_searches
    say(f"Queries with more than {most:,} searches in the log are left alone.")
    decided = {rule.query for rule in known if rule.state != "proposed"}
    counts = logged if listed is None else listed
    waiting = (q for q in _busiest_first(counts) if logged.get(q, 0) <= most and q not in decided)

    groups: dict[str, list[Rule]] = {}
    asked: set[str] = set()
    while len(groups) < limit and (batch := list(islice(waiting, _QUERIES_AT_ONCE))):
        for query, rewrites, *_ in rewriter.rewrite(batch, top, min_confidence=min_confidence):
            if len(groups) < limit:
                asked.add(query)
                rule = Rule(query, "", searches=counts[query])
                if rewrites:
                    groups[query] = [
                        rule._replace(rewrite=text, score=score, confidence=confidence)
                        for text, score, confidence in rewrites
                    ]
        advance("Proposing rules", len(groups), limit)
    advance("Proposing rules", limit, limit)

    proposed = rules.with_evidence(database, [rule for group in groups.values() for rule in group])
    rules.save(database, proposed, deleting=[rule.id for rule in known if rule.query in asked])
    return proposed


def rare_up_to(counts: Collection[int]) -> int:
    """The most searches that a rare query has. The frequent ones make up 80% of all searches."""
    ordered = sorted(counts, reverse=True)
    head = _HEAD_SHARE * sum(ordered)
    running = zip(ordered, accumulate(ordered), strict=True)
    least_frequent = next((count for count, total in running if total >= head), 0)
    return min(max(least_frequent - 1, _ALWAYS_RARE), _NEVER_RARE)


def _busiest_first(counts: Mapping[str, int]) -> Iterator[str]:
    ordered = sorted(counts, key=lambda query: (-counts[query], query))
    return (query for query in ordered if not looks_personal(query))


def _listed(source: Source, reading: Reading) -> Counter[str]:
    queries, report = read_queries(source, reading)
    for line in report.lines():
        say(line)
    counts: Counter[str] = Counter()
    for query, count in queries:
        counts[normal_form(query)] += count
    return counts
