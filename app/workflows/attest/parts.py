"""Writing the snapshot's parts that stand around a query model."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ....graph.errors import NearkinError
from ....graph.searches import Product, SearchGraph
from ....graph.store import rules, searches
from ....models import storage
from ....models.attest.guards.shop import Guards
from ....models.attest.guards.wordlists import Entry, read_word_lists
from ....models.attest.model import Model
from ...home import Home


def word_lists(home: Home) -> list[Entry]:
    return read_word_lists(home.folder / "words.toml")


def write_parts_around(home: Home, model: Path) -> dict[str, Path]:
    """By kind: all that the graph and the word lists now say around this model."""
    products = searches.catalogue(home.database())
    return {
        "guards": write_guards(home, model, products),
        "catalogue": write_catalogue(home, products),
        "rules": write_rules(home),
    }


def write_catalogue(home: Home, products: Sequence[Product]) -> Path:
    stock = {
        "titles": {product.id: product.title for product in products if product.title},
        "unavailable": [product.id for product in products if product.available is False],
    }
    return home.snapshot.write("catalogue", lambda to: storage.save(to, "catalogue", {}, **stock))


def write_rules(home: Home) -> Path:
    decisions = {"approved": defaultdict(list), "rejected": defaultdict(list)}
    for rule in rules.listed(home.database()):
        if rule.state in decisions:
            decisions[rule.state][rule.query].append(rule.rewrite)
    return home.snapshot.write("rules", lambda to: storage.save(to, "rules", {}, **decisions))


def write_guards(home: Home, model: Path, products: Sequence[Product]) -> Path:
    """The served part is kept if only the stock has changed, as it does every day."""
    listed = word_lists(home)
    named = sorted((p.id, p.title, p.brand) for p in products if p.title or p.brand)
    basis = hashlib.sha256(json.dumps([model.name, listed, named]).encode()).hexdigest()
    if served := home.snapshot.folder("guards"):
        with suppress(NearkinError):  # a damaged part is replaced
            if storage.load(served, "basis")[1]["digest"] == basis and Guards.load(served):
                return served
    guards = Guards.learn(_known_graph(Model.load(model), products), listed)

    def save(folder: Path) -> None:
        guards.save(folder)
        storage.save(folder, "basis", {}, digest=basis)

    return home.snapshot.write("guards", save)


def _known_graph(model: Model, catalogue: Sequence[Product]) -> SearchGraph:
    """The model's queries with their main products, and then the rest of the catalogue."""
    described = {product.id: product for product in catalogue}
    products = [described.pop(id, None) or Product(id) for id in model.products]
    products += [described[id] for id in sorted(described)]
    counts = model.tables.events()
    counts.resize(len(model.queries), len(products))
    return SearchGraph(model.queries, products, counts)
