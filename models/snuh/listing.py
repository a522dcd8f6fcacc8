"""What answering keeps of each document: its name and its word counts, but not its text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from ...graph.corpus import Document


class Entry(NamedTuple):
    id: str
    title: str
    labels: tuple[str, ...]
    url: str | None
    digest: str  # tells whether the stored document has changed since

    @classmethod
    def of(cls, document: Document) -> Self:
        return cls(document.id, document.title, document.labels, document.url, document.digest)


@dataclass(frozen=True)
class Listing:
    entries: Sequence[Entry]  # in order of id
    counts: csr_array  # (entries, words)

    @classmethod
    def joined(cls, parts: Sequence["Listing"]) -> "Listing":
        entries = [entry for part in parts for entry in part.entries]
        whole = cls(entries, csr_array(vstack([part.counts for part in parts], format="csr")))
        return whole._rows(sorted(range(len(entries)), key=lambda row: entries[row].id))

    def without(self, ids: Collection[str]) -> "Listing":
        return self._rows([row for row, entry in enumerate(self.entries) if entry.id not in ids])

    def _rows(self, rows: list[int]) -> "Listing":
        return Listing([self.entries[row] for row in rows], self.counts[np.array(rows, dtype=int)])
