"""A saved query model goes into the graph, and then into service."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from ....graph.errors import NearkinError
from ....graph.store import embeddings, publishing
from ....graph.store.database import Database
from ....models.attest.encoder import Encoder
from ....models.attest.model import Model
from ....models.attest.tables import Vectors, rows_in
from ...home import Home
from .parts import write_parts_around

KIND = "attest"


def publish_and_serve(home: Home, folder: Path, model: Model) -> None:
    with ThreadPoolExecutor(1) as meanwhile:  # publishing mostly waits for Neo4j
        parts = meanwhile.submit(write_parts_around, home, folder)
        _publish(home, folder, model)
    home.snapshot.serve(attest=folder, **parts.result())


def _publish(home: Home, folder: Path, model: Model) -> None:
    """Only vectors that differ from the published model's are written."""
    database, encoder = home.database(), model.encoder
    before = _published_model(home)
    facts = {"dimensions": encoder.dimensions}
    with publishing.publishing(database, KIND, folder.name, **facts):
        _write_tokens(database, encoder)
        for nodes in (embeddings.QUERIES, embeddings.PRODUCTS):
            keys, vectors = _side(model, nodes)
            unchanged = before and _unchanged(keys, vectors, *_side(before, nodes))
            embeddings.write_vectors(
                database, nodes, embeddings.Embedded(keys, *vectors, unchanged)
            )
            publishing.start_index(database, nodes.vectors, encoder.dimensions)
        for nodes in (embeddings.QUERIES, embeddings.PRODUCTS):
            publishing.await_index(database, nodes.vectors)


def _write_tokens(database: Database, encoder: Encoder) -> None:
    glossary = encoder.glossary
    in_front = encoder.dimensions - glossary.dimensions
    embeddings.delete_tokens(database)
    embeddings.write_trigrams(database, encoder.vocabulary.texts, encoder.vectors, encoder.logits)
    embeddings.write_words(
        database, glossary.words, np.pad(glossary.vectors, [(0, 0), (in_front, 0)])
    )


def _published_model(home: Home) -> Model | None:
    name = publishing.published(home.database(), KIND)
    for folder in home.snapshot.kept(KIND):
        if folder.name == name:
            with suppress(NearkinError):  # a damaged model must not block its replacement
                return Model.load(folder)
    return None


def _side(model: Model, nodes: embeddings.Nodes) -> tuple[list[str], Vectors]:
    if nodes == embeddings.QUERIES:
        return model.queries, model.tables.query_vectors
    return model.products, model.tables.product_vectors


def _unchanged(
    keys: list[str], vectors: Vectors, old_keys: list[str], old: Vectors
) -> np.ndarray | None:
    if vectors.codes.shape[1] != old.codes.shape[1]:
        return None
    rows = rows_in(old_keys, keys)
    same = (vectors.scales == old.scales[rows]) & (vectors.codes == old.codes[rows]).all(axis=1)
    return same & (rows >= 0)
