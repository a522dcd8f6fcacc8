"""The snapshot's parts for rewriting.

`attest` is the model. The others change without training: `catalogue` with the stock, `guards`
with titles, brands and word lists, and `rules` with each decision.
"""

from copy import copy
from functools import lru_cache
from pathlib import Path

from ....graph.errors import NearkinError
from ....models import storage
from ....models.attest.guards.shop import Guards
from ....models.attest.model import Model
from ....models.attest.rewriter import Catalogue, Decisions, Rewriter
from ...home import Home

_UNTRAINED = (
    "This workspace has no query model yet. Run `nearkin run LOG`, "
    "or `nearkin train attest` if the log is loaded."
)


def rewriter(home: Home) -> Rewriter:
    """From the snapshot alone. It is loaded again only when a part has been replaced."""
    return home.snapshot.load(("attest", "guards", "catalogue", "rules"), _load)


def model_folder(home: Home) -> Path:
    if (folder := home.snapshot.folder("attest")) is None:
        raise NearkinError(_UNTRAINED)
    return folder


def serve_model(home: Home, folder: Path) -> None:
    """Serve this model, with all that the graph and the word lists now say around it."""
    from .parts import write_parts_around

    home.snapshot.serve(attest=folder, **write_parts_around(home, folder))


def serve_catalogue(home: Home) -> None:
    if folder := home.snapshot.folder("attest"):
        serve_model(home, folder)


def serve_rules(home: Home) -> None:
    from .parts import write_rules

    home.snapshot.serve(rules=write_rules(home))


def _load(
    model: Path | None, guards: Path | None, catalogue: Path | None, rules: Path | None
) -> Rewriter:
    if not (model and guards and catalogue and rules):
        raise NearkinError(_UNTRAINED)
    decisions = Decisions(**storage.load(rules, "rules")[1])  # first: reviewers soon replace it
    decided = copy(_undecided(model, guards, catalogue))
    decided.decisions = decisions
    return decided


@lru_cache(1)  # a reviewer's click should not load the model again
def _undecided(model: Path, guards: Path, catalogue: Path) -> Rewriter:
    stock = Catalogue(**storage.load(catalogue, "catalogue")[1])
    return Rewriter(_model(model), Guards.load(guards), stock)


_model = lru_cache(1)(Model.load)  # nor should a change of stock
