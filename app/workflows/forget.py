"""Removing queries from the graph and from every file of the workspace.

Each step looks for the text on its own, so running the command again finishes one that was cut off.
"""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...graph.errors import NearkinError
from ...graph.store import forgetting, rules, searches
from ...graph.text import normal_form
from ...models.attest.forgetting import without
from ...models.attest.guards.personal import looks_personal
from ...models.attest.model import Model
from ..home import Home
from .attest import serving
from .attest.publishing import KIND, publish_and_serve
from .forget_files import Matcher, scrub_files, telling_models


class Forgotten(NamedTuple):
    queries: list[str]  # in the graph or in a kept model
    rules: int
    files: list[str]  # changed or deleted, relative to the workspace


def forget(
    home: Home, texts: Sequence[str], regex: bool, personal: bool, dry_run: bool
) -> Forgotten:
    matches = _matcher(texts, regex, personal)
    if not home.has_database:
        raise NearkinError(f"{home.folder} has no graph. Check --workspace and NEO4J_URI.")
    with home.locked():
        database = home.database()
        logged = set(filter(matches, searches.query_counts(database)))
        going = [r.id for r in rules.listed(database) if matches(r.query) or matches(r.rewrite)]
        models = telling_models(home, matches)
        queries = logged.union(*models.values())
        files = [*models, *scrub_files(home, matches, queries, dry_run)]
        if not dry_run:
            if logged:
                forgetting.forget(database, logged)
            rules.save(database, [], deleting=going)
            _renew_snapshot(home, models)
            for folder in filter(Path.exists, models):  # serving may have pruned the oldest
                shutil.rmtree(folder)
    names = [path.relative_to(home.folder).as_posix() for path in files]
    return Forgotten(sorted(queries), len(going), names)


def _matcher(texts: Sequence[str], regex: bool, personal: bool) -> Matcher:
    try:
        patterns = [
            re.compile(t, re.I) if regex else re.compile(re.escape(normal_form(t))) for t in texts
        ]
    except re.error as error:
        raise NearkinError(f"That is no regular expression: {error}. Leave out --regex?") from error
    if not (patterns or personal) or any(pattern.search("") for pattern in patterns):
        raise NearkinError("Give a text to forget, which must not be blank, or --personal.")
    tests: list[Callable[[str], object]] = [pattern.search for pattern in patterns]
    tests += [looks_personal] if personal else []
    return lambda text: any(test(text) for test in tests)


def _renew_snapshot(home: Home, telling: dict[Path, list[str]]) -> None:
    served = home.snapshot.folder(KIND)
    if served and served in telling:
        _serve_without(home, Model.load(served), telling[served])
    serving.serve_rules(home)
    for kind in ("guards", "rules"):
        home.snapshot.prune(kind, keep=0)


def _serve_without(home: Home, model: Model, forgotten: list[str]) -> None:
    database, known = home.database(), set(model.queries)
    if known.isdisjoint(searches.query_counts(database)):
        forgetting.forget_query_model(database)
        return home.snapshot.serve(attest=None, guards=None)
    graph = searches.stream(database)
    graph = graph.keeping(np.flatnonzero([query in known for query in graph.queries]))
    model = without(model, forgotten, graph)
    folder = home.snapshot.write(KIND, model.save)
    publish_and_serve(home, folder, model)
