"""The document collection: what `Workspace.documents` offers."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ....graph.corpus import Document
from ....graph.errors import DamagedError, NearkinError
from ....ingest.options import AS_FOUND, Reading, Source
from ....models.snuh.answers import ORDERS, Duplicate, Encoded, Order, Similar
from ....models.snuh.codes import Balance, balance
from ....models.snuh.duplicates import OVERLAP, duplicates
from ....models.snuh.encoder import BitWords
from ....models.snuh.index import DocumentIndex, Query
from ....models.snuh.listing import Entry
from ....models.snuh.methods import LENGTHS, MODELS, TITLES, Model
from ...home import Home
from . import serving

if TYPE_CHECKING:
    from ....ingest.report import Report

_QUERIES_AT_ONCE = 1_000


class CodeTable(NamedTuple):
    entries: list[Entry]  # id, title, labels, url
    codes: np.ndarray  # (entries, bits / 8), packed with the most significant bit first


class Documents:
    """Loading and training import what they need when called. The rest needs no torch."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def ingest(
        self,
        *sources: Source,
        reading: Reading = AS_FOUND,
        sync: bool = False,
        dry_run: bool = False,
    ) -> "Report":
        """Load files, folders or data frames. With `sync`, remove documents that they lack."""
        from .ingest import ingest_documents

        return ingest_documents(self._home, sources, reading, sync, dry_run)

    def add(self, documents: Sequence[Document], *, sync: bool = False) -> dict[str, int]:
        """Load documents that are already in memory. Counts those added, updated and so on."""
        from .ingest import add_documents

        return add_documents(self._home, documents, sync)._asdict()

    def ingest_links(
        self,
        source: Source,
        *,
        reading: Reading = AS_FOUND,
        replace: bool = False,
        dry_run: bool = False,
    ) -> "Report":
        """Load pairs of ids that belong together. The next training uses them."""
        from .ingest import ingest_links

        return ingest_links(self._home, source, reading, replace, dry_run)

    def train(
        self,
        bits: int = 64,
        *,
        seed: int = 0,
        model: Model = "default",
        subgraph: str | None = None,
        device: str = "auto",
    ) -> dict[str, Any] | None:
        """Train, publish and serve. Returns `summary()`; under torchrun, on the first rank only."""
        _check_choices(bits=([bits], LENGTHS), model=([model], MODELS))
        from .training import train

        return self.summary() if train(self._home, bits, seed, model, subgraph, device) else None

    def train_again(self) -> dict[str, Any] | None:
        """`train`, with the choices that the served model was trained with, if there is one."""
        summary = {}
        with suppress(DamagedError):  # which training again is the cure for
            summary = self.summary() or {}
        return self.train(
            **{k: summary[k] for k in ("bits", "seed", "model", "subgraph") if summary}
        )

    def evaluate(
        self,
        bits: int | Sequence[int] = (),
        models: Sequence[str] = (),
        *,
        seeds: Sequence[int] = (0,),
        trees: bool | None = None,
        subgraph: str | None = None,
        device: str = "auto",
    ) -> dict[str, Any]:
        """Train each method afresh and score it on held-out documents. The served model stays.

        With no `bits`, quick methods run at every length and those with a decoder at 64.
        The study of the number of trees runs unless `models` are named.
        """
        bits = [bits] if isinstance(bits, int) else bits
        _check_choices(bits=(bits, LENGTHS), model=(models, list(TITLES)))
        from .evaluation import evaluate

        trees = not models if trees is None else trees
        return evaluate(self._home, bits, models, seeds, trees, subgraph, device)

    def similar(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        top: int = 10,
        order: Order = "auto",
    ) -> Similar:
        """The documents nearest to a text, or to the stored document with this id.

        "auto" orders a short question's results by their words, and all others by distance.
        """
        _check_search(top, order)
        index = self._index()
        return index.similar(_query(index, text, id), top, order)

    def similar_to_each(
        self, documents: Sequence[Document], *, top: int = 10, order: Order = "auto"
    ) -> Iterator[Similar]:
        _check_search(top, order)
        index = self._index()
        return (index.similar(query, top, order) for query in _queries(index, documents))

    def encode(self, documents: Sequence[Document | str]) -> list[Encoded]:
        """The codes of documents or texts, which need not be in the collection."""
        if isinstance(documents, str | os.PathLike | Document):
            raise NearkinError("encode takes a list of texts or documents. Put this one in a list.")
        whole = [Document("", text=each) if isinstance(each, str) else each for each in documents]
        return [query.encoded for query in _queries(self._index(), whole)]

    def duplicates(self, overlap: float = OVERLAP) -> list[Duplicate]:
        """Pairs whose texts are nearly the same. It reads those texts from Neo4j."""
        from ....graph.store.documents import read

        return duplicates(self._index(), lambda ids: read(self._home.database(), ids), overlap)

    def cases(self, text: str | None = None, *, id: str | None = None) -> Similar:
        """The slides' case table: a sample document at each of some growing distances."""
        index = self._index()
        return index.cases(_query(index, text, id))

    def codes(self) -> CodeTable:
        """Every document that has a code, in order of id."""
        index = self._index()
        entries = [index.listing.entries[row] for row in index.readable.tolist()]
        return CodeTable(entries, index.codes[index.readable])

    def bit_words(self, top: int = 8) -> list[BitWords]:
        """For each bit, most significant first, the words that set it and those that clear it."""
        return self._index().encoder.bit_words(top)

    def balance(self) -> Balance:
        index = self._index()
        return balance(index.codes[index.readable])

    def summary(self) -> dict[str, Any] | None:
        """The served model's facts, or None before training. docs/documents.md lists the keys."""
        if not self._home.snapshot.folder(serving.MODEL):
            return None
        index = self._index()
        encoder = index.encoder
        return {
            **encoder.facts,
            "bits": encoder.bits,
            "words": len(encoder.vocabulary.words),
            "documents": len(index.listing.entries),
            "flagged": len(index.listing.entries) - len(index.readable),
            "dead_bits": balance(index.codes[index.readable]).dead,
        }

    def evaluation(self) -> dict[str, Any] | None:
        """What `evaluate` last returned."""
        return self._home.result(serving.EVALUATION)

    def _index(self) -> DocumentIndex:
        return serving.served_index(self._home)


def _query(index: DocumentIndex, text: str | None, id: str | None) -> Query:
    if (text is None) == (id is None):
        raise NearkinError("Give either a text or the id of a document.")
    return index.queries([Document("", text=text or "")])[0] if id is None else index.stored(id)


def _queries(index: DocumentIndex, documents: Sequence[Document]) -> Iterator[Query]:
    for start in range(0, len(documents), _QUERIES_AT_ONCE):
        yield from index.queries(documents[start : start + _QUERIES_AT_ONCE])


def _check_search(top: int, order: str) -> None:
    if top < 1:
        raise NearkinError(f"top is {top}. Ask for 1 document or more.")
    _check_choices(order=([order], ORDERS))


def _check_choices(**choices: tuple[Sequence[object], Sequence[object]]) -> None:
    for name, (given, allowed) in choices.items():
        if wrong := [value for value in given if value not in allowed]:
            known = ", ".join(map(str, allowed))
            raise NearkinError(f"{name} cannot be {wrong[0]!r}. Choose from {known}.")
