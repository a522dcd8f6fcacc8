"""Approved rules in the syntax of each search engine, with an account of what was left out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ...graph.errors import NearkinError
from ...graph.rules import Rule
from ...models.attest.guards.personal import looks_personal
from . import querqy, synonyms, tables


class Format(NamedTuple):
    write: Callable[[dict[str, list[Rule]]], str]  # given the rules of each query
    file_name: str
    objection: Callable[[Rule], str | None] = lambda _: None
    matches_inside: bool = False
    limit: int | None = None  # on the number of queries


_SYNONYM_FILE = Format(synonyms.solr, "synonyms.txt", synonyms.objection, True)
FORMATS = {
    "querqy": Format(querqy.write, "rules.txt", querqy.objection),
    "solr": _SYNONYM_FILE,
    "elasticsearch": _SYNONYM_FILE,
    "opensearch": _SYNONYM_FILE,
    "elasticsearch-api": Format(
        synonyms.elasticsearch_api, "synonyms.json", synonyms.objection, True, 10_000
    ),
    "algolia": Format(synonyms.algolia, "synonyms.json", synonyms.objection, True, 10_000),
    "csv": Format(tables.as_csv, "rules.csv"),
    "jsonl": Format(tables.as_json_lines, "rules.jsonl"),
}


class Skipped(NamedTuple):
    rule: Rule
    reason: str


class Export(NamedTuple):
    text: str  # to be saved as UTF-8, with its line ends as they are
    rules: list[Rule]
    skipped: list[Skipped]
    fires_inside: dict[str, list[str]]  # a rule's query -> other logged queries, busiest first

    def as_dict(self) -> dict[str, Any]:
        """The account, without the file's text."""
        skipped = [
            {"id": rule.id, "query": rule.query, "rewrite": rule.rewrite, "reason": reason}
            for rule, reason in self.skipped
        ]
        return {"exported": len(self.rules), "skipped": skipped, "fires_inside": self.fires_inside}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise NearkinError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    return FORMATS[name]


def export(
    rules: Iterable[Rule], form: Format, logged: Iterable[str] = (), limit: int | None = None
) -> Export:
    """`logged` are the shop's queries, busiest first. `limit` replaces the engine's own."""
    by_query: dict[str, list[Rule]] = defaultdict(list)
    skipped = []
    for rule in sorted(rules, key=lambda rule: (rule.query, rule.rewrite)):
        if looks_personal(rule.query) or looks_personal(rule.rewrite):
            skipped.append(Skipped(rule, "it looks like personal data"))
        elif reason := form.objection(rule):
            skipped.append(Skipped(rule, reason))
        else:
            by_query[rule.query].append(rule)
    if limit := limit or form.limit:
        reason = f"the limit is {limit:,} queries, and the others are searched more"
        for query in sorted(by_query, key=lambda query: -_searches(by_query[query]))[limit:]:
            skipped += [Skipped(rule, reason) for rule in by_query.pop(query)]
    inside = synonyms.fires_inside(by_query, logged) if form.matches_inside else {}
    kept = [rule for group in by_query.values() for rule in group]
    return Export(form.write(by_query), kept, skipped, inside)


def _searches(rules: Sequence[Rule]) -> int:
    return max(rule.searches for rule in rules)
