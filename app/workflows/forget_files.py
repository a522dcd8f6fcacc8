"""The workspace's files that can hold a shopper's query: kept models, rejected rows and results."""

import csv
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...graph.errors import NearkinError
from ...graph.text import normal_form
from ...models import storage
from ..files import replacing
from ..home import Home
from .reset import made_files

Matcher = Callable[[str], bool]  # of a text in normal form


def telling_models(home: Home, matches: Matcher) -> dict[Path, list[str]]:
    """The kept query models that know a matching query, with those queries."""
    telling = {}
    for folder in home.snapshot.kept("attest"):
        try:
            if found := list(filter(matches, storage.load(folder, "known")[1]["queries"])):
                telling[folder] = found
        except NearkinError:  # nobody can say what a damaged one holds
            telling[folder] = []
    return telling


def scrub_files(home: Home, matches: Matcher, queries: set[str], dry_run: bool) -> list[Path]:
    """Rejected rows that match are taken out. A result that holds such a query is deleted."""
    scrubbed = []
    for path in _made_in(home, "rejects"):
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            rows = list(csv.reader(file))
        kept = rows[:1] + [row for row in rows[1:] if not matches(normal_form("".join(row[-1:])))]
        if len(kept) < len(rows):
            scrubbed.append(path)
            if not dry_run:
                with (
                    replacing(path) as new,
                    new.open("w", encoding="utf-8-sig", newline="") as file,
                ):
                    csv.writer(file).writerows(kept)
    for path in _made_in(home, "results"):
        # Ids and labels can match too, and they are no reason to lose an evaluation.
        texts = ((key, normal_form(text)) for key, text in _texts(json.loads(path.read_bytes())))
        if any(text in queries or ("quer" in key and matches(text)) for key, text in texts):
            scrubbed.append(path)
            if not dry_run:
                path.unlink()
    return scrubbed


def _made_in(home: Home, folder: str) -> list[Path]:
    return [path for path in made_files(home) if path.parent == home.folder / folder]


def _texts(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every text in a JSON value, with the key that it stands under."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else ((key, v) for v in value):
            yield from _texts(part, name)
