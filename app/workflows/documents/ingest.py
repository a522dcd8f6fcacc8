"""Documents and links, from files into the graph."""

from collections.abc import Sequence

from ....graph.corpus import SPLITS, Document
from ....graph.errors import NearkinError
from ....graph.progress import say
from ....graph.store import documents as store
from ....ingest.documents import read_documents, read_links
from ....ingest.options import Reading, Source
from ....ingest.report import Report
from ....models.snuh.index import DocumentIndex
from ...home import Home
from ..rejects import keep_rejects
from . import serving

_EXAMPLES = 3


def ingest_documents(
    home: Home, sources: Sequence[Source], reading: Reading, sync: bool, dry_run: bool
) -> Report:
    documents, report = read_documents(sources, reading)
    if sync and report.rejected:
        raise NearkinError(
            f"--sync would remove the documents of {report.rejected:,} rejected rows, so nothing "
            f"was loaded. {report.rejects[0]}.\nMend those rows, or leave out --sync."
        )
    if not dry_run:
        changes = add_documents(home, documents, sync)
        report.note(
            "Documents: " + ", ".join(f"{n:,} {what}" for what, n in changes._asdict().items())
        )
        keep_rejects(home, report)
    return report


def add_documents(home: Home, documents: Sequence[Document], sync: bool) -> store.Changes:
    documents = list(documents)  # an iterator, once spent, would have `sync` remove everything
    for document in documents:
        if not isinstance(document.id, str) or not document.id:
            raise NearkinError(f"A document has the id {document.id!r}. Give each some text as id.")
        if document.split not in (*SPLITS, None):
            raise NearkinError(
                f"Document {document.id!r} has the split {document.split!r}. "
                f"Use {', '.join(SPLITS)} or None."
            )
    latest = {document.id: document for document in documents}
    with home.locked():
        changes = store.write(home.database(), list(latest.values()), sync)
        if model := home.snapshot.folder(serving.MODEL):
            warn_of_flagged(serving.refresh(home, model))
    return changes


def warn_of_flagged(index: DocumentIndex) -> None:
    if flagged := [encoded.id for encoded in index.encoded() if encoded.flag]:
        say(
            f"Documents with no known words, which no search will offer: {len(flagged):,} "
            f"({', '.join(map(repr, flagged[:_EXAMPLES]))}{', ...' * (len(flagged) > _EXAMPLES)})."
        )


def ingest_links(
    home: Home, source: Source, reading: Reading, replace: bool, dry_run: bool
) -> Report:
    links, report = read_links(source, reading)
    if dry_run:
        return report
    with home.locked():
        stored = store.digests(home.database()) if home.has_database else {}
        known = [link for link in links if link.source in stored and link.target in stored]
        if not known:
            raise NearkinError(
                f"No link in {report.name} joins two stored documents; the first is "
                f"{links[0].source!r} to {links[0].target!r}. Run `nearkin ingest documents` first."
            )
        report.skip("link to an unknown document", len(links) - len(known))
        report.loaded = len(known)
        store.write_links(home.database(), known, replace)
        keep_rejects(home, report)
    return report
