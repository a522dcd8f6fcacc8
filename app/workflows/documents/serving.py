"""The documents' two parts of the snapshot, and keeping them and the graph's codes in step."""

from contextlib import suppress
from pathlib import Path

from ....graph.errors import NearkinError
from ....models.snuh.encoder import Encoder
from ....models.snuh.index import DocumentIndex
from ....models.snuh.listing import Entry, Listing
from ....models.snuh.words import full_text
from ...home import Home

MODEL, INDEX = "snuh", "documents"  # the kinds of part
EVALUATION = "snuh-evaluation"


def served_index(home: Home) -> DocumentIndex:
    return home.snapshot.load((MODEL, INDEX), _load)


def _load(model: Path | None, documents: Path | None) -> DocumentIndex:
    if not model or not documents:
        raise NearkinError(
            "This workspace has no model of documents. "
            "Run `nearkin ingest documents PATH`, then `nearkin train snuh`."
        )
    return DocumentIndex.load(documents, Encoder.load(model))


def serve(home: Home, model: Path, index: DocumentIndex) -> None:
    """The graph first, so that a failure there leaves the answers as they were."""
    part = home.snapshot.write(INDEX, index.save)
    _publish(home, index)
    home.snapshot.serve(**{MODEL: model, INDEX: part})


def refresh(home: Home, model: Path) -> DocumentIndex:
    """Serve this model on the graph's documents, reading only those that it has not yet seen."""
    from ....graph.store import documents

    database, encoder = home.database(), Encoder.load(model)
    served = None
    if model == home.snapshot.folder(MODEL):
        with suppress(NearkinError):  # a damaged part is rebuilt
            served = _load(model, home.snapshot.folder(INDEX))  # the cache may hold an older one
    known = served.listing if served else Listing([], encoder.vocabulary.count([]))
    stored = documents.digests(database)
    stale = {entry.id for entry in known.entries if stored.get(entry.id) != entry.digest}
    unseen = stored.keys() - ({entry.id for entry in known.entries} - stale)
    if served and not stale and not unseen:
        _publish(home, served)
        return served
    fresh = list(documents.read(database, sorted(unseen)))
    added = Listing(list(map(Entry.of, fresh)), encoder.vocabulary.count(map(full_text, fresh)))
    index = DocumentIndex(encoder, Listing.joined([known.without(stale), added]))
    serve(home, model, index)
    return index


def _publish(home: Home, index: DocumentIndex) -> None:
    from ....graph.store.document_codes import publish

    coded = ((each.id, each.code, each.flag) for each in index.encoded())
    publish(home.database(), index.encoder.facts["id"], index.encoder.bits, coded)
