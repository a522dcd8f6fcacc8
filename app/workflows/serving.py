"""The snapshot's parts for rewriting: `attest`, the model, and `catalogue`, which changes sooner."""

from pathlib import Path

from ...graph.errors import NearkinError
from ...models import storage
from ...models.attest.model import Model
from ...models.attest.rewriter import Rewriter
from ..home import Home

_UNTRAINED = (
    "This workspace has no query model yet. Run `nearkin run LOG`, "
    "or `nearkin train attest` if the log is loaded."
)


def rewriter(home: Home) -> Rewriter:
    """From the snapshot alone. It is loaded again only when a part has been replaced."""
    return home.snapshot.load(("attest", "catalogue"), _load)


def model_folder(home: Home) -> Path:
    if (folder := home.snapshot.folder("attest")) is None:
        raise NearkinError(_UNTRAINED)
    return folder


def serve_model(home: Home, folder: Path) -> None:
    home.snapshot.serve(attest=folder, catalogue=_write_catalogue(home))


def serve_catalogue(home: Home) -> None:
    if home.snapshot.folder("attest"):
        home.snapshot.serve(catalogue=_write_catalogue(home))


def _write_catalogue(home: Home) -> Path:
    from ...graph.store.searches import catalogue

    titles = {product.id: product.title for product in catalogue(home.database()) if product.title}
    return home.snapshot.write(
        "catalogue", lambda folder: storage.save(folder, "catalogue", {}, titles=titles)
    )


def _load(model: Path | None, catalogue: Path | None) -> Rewriter:
    if model is None or catalogue is None:
        raise NearkinError(_UNTRAINED)
    return Rewriter(Model.load(model), storage.load(catalogue, "catalogue")[1]["titles"])
