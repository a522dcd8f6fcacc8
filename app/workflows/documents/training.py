"""Training on the graph's documents, alone or as one of torchrun's ranks.

Each rank streams its own share of the texts and edges. The ranks then exchange word counts and
edges, because a document's neighbours may lie in any share.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ....graph.corpus import link_rows
from ....graph.errors import NearkinError
from ....graph.progress import say
from ....graph.store import document_neighbors, documents, schema
from ....graph.store.database import Database
from ....graph.store.subgraph import selected
from ....models.ranks import Rank, choose_device
from ....models.snuh.batches import Run, share
from ....models.snuh.default import train_default
from ....models.snuh.encoder import Encoder
from ....models.snuh.faithful import train_faithful
from ....models.snuh.index import DocumentIndex
from ....models.snuh.listing import Entry, Listing
from ....models.snuh.methods import Model
from ....models.snuh.neighborhood import Neighborhood
from ....models.snuh.neighbors import Edges, nearest_neighbors, neighbor_count
from ....models.snuh.vocabulary import Vocabulary, word_counts
from ....models.snuh.words import full_text, tally
from ...home import Home
from . import serving
from .ingest import warn_of_flagged

LEAST_DOCUMENTS = 3
_TRAINERS = {"default": train_default, "faithful": train_faithful}


class Selection(NamedTuple):
    ids: list[str]  # of all documents, in order
    training: set[str]


def train(
    home: Home, bits: int, seed: int, model: Model, subgraph: str | None, device: str
) -> bool:
    """True on the rank that published."""
    rank = Rank.current()
    run = Run(bits, seed, choose_device(device), rank)
    with rank.joined(), home.locked() if rank.leads else nullcontext():
        # The others wait here while the leader takes the lock and starts the database.
        selection = rank.gather(_select(home, subgraph) if rank.leads else Selection([], set()))[0]
        database = home.database()
        vocabulary, listing = _read(database, selection, rank)
        data = _neighborhood(database, vocabulary, listing, selection.training, rank)
        projection = _TRAINERS[model](data, run)
        rank.gather(None)  # a rank that has died fails the job here, before anything is served
        if rank.leads:
            facts = {
                "model": model,
                "seed": seed,
                "trained": datetime.now(UTC).isoformat(timespec="seconds"),
                "trained_on": len(data),
                "edges": len(data.edges.sources),
                "links": len(data.links),
                "subgraph": subgraph,
                "data_version": schema.version(database, "documents"),
            }
            folder = home.snapshot.write(serving.MODEL, Encoder(vocabulary, projection, facts).save)
            index = DocumentIndex(Encoder.load(folder), listing)
            serving.serve(home, folder, index)
            warn_of_flagged(index)
    return rank.leads


def stored_ids(home: Home) -> list[str]:
    if not home.has_database or not (ids := sorted(documents.digests(home.database()))):
        raise NearkinError("This workspace has no documents. Run `nearkin ingest documents PATH`.")
    return ids


def _select(home: Home, subgraph: str | None) -> Selection:
    ids = stored_ids(home)
    chosen = selected(home.database(), subgraph, "id") if subgraph else ids
    return Selection(ids, set(chosen).intersection(ids) - documents.held_out(home.database()))


def _read(database: Database, selection: Selection, rank: Rank) -> tuple[Vocabulary, Listing]:
    own, entries = share(len(selection.ids), rank), []

    def texts() -> Iterator[str]:
        for document in documents.read(database, selection.ids[own.start : own.stop]):
            entries.append(Entry.of(document))
            yield full_text(document)

    tallied = tally(texts())
    if rank.size > 1:
        say(f"Rank {rank.number} read {len(entries):,} of {len(selection.ids):,} documents.")
    trained_on = np.flatnonzero([entry.id in selection.training for entry in entries])
    frequencies = sum(rank.gather(tallied.frequencies(trained_on)), Counter())
    vocabulary = Vocabulary.choose(frequencies, len(selection.training))
    return vocabulary, Listing.joined(rank.gather(Listing(entries, vocabulary.select(tallied))))


def _neighborhood(
    database: Database, vocabulary: Vocabulary, listing: Listing, training: set[str], rank: Rank
) -> Neighborhood:
    chosen = np.array([entry.id in training for entry in listing.entries])
    rows = np.flatnonzero(chosen & (word_counts(listing.counts) > 0))
    if len(rows) < LEAST_DOCUMENTS:
        raise NearkinError(
            f"Training needs {LEAST_DOCUMENTS} documents with words, outside the validation and "
            f"test splits, and has {len(rows)}. Add some with `nearkin ingest documents`."
        )
    ids, counts = [listing.entries[row].id for row in rows.tolist()], listing.counts[rows]
    _update_neighbors(database, ids, vocabulary.tfidf(counts), rank)
    own = share(len(ids), rank)
    edges = Edges.joined(rank.gather(Edges(*document_neighbors.read(database, ids, own))))
    links = link_rows(documents.links_from(database, ids[own.start : own.stop]), ids)
    return Neighborhood(vocabulary, counts, edges, np.concatenate(rank.gather(links)))


def _update_neighbors(database: Database, ids: list[str], tfidf: csr_array, rank: Rank) -> None:
    """Rebuild the SIMILAR_TO edges, unless they were built from these very rows."""
    k = neighbor_count(len(ids))
    digest = hashlib.sha256(json.dumps([k, ids]).encode())
    for part in (tfidf.indptr, tfidf.indices, tfidf.data):
        digest.update(part.data)
    if all(rank.gather(document_neighbors.built_from(database) == digest.hexdigest())):
        return
    edges = nearest_neighbors(tfidf, k, rank)
    if rank.leads:
        say(f"Linking {len(ids):,} documents to their {k} nearest neighbours.")
        document_neighbors.replace(database, ids, edges, digest.hexdigest())
    rank.gather(None)
