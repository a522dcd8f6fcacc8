"""One shop's guards: its word lists and spelling, and a digest of each known query."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from ....graph.progress import advance
from ... import storage
from .mending import mend
from .objections import Goods, objection
from .personal import looks_personal
from .reader import Reader
from .spelling import Spelling
from .wordlists import Entry, read_word_lists

if TYPE_CHECKING:  # answering does without SciPy, which is slow to import
    from ....graph.searches import SearchGraph

PERSONAL, MISSPELT, NARROWING = 1, 2, 4  # flags; narrowing is naming a brand or a colour
_REPORT_EVERY = 20_000


@dataclass(frozen=True)
class Guards:
    entries: list[Entry]
    spelling: Spelling
    goods: Goods
    # Per known query, so that one array comparison rules out most unsafe candidates
    signatures: np.ndarray
    flags: np.ndarray

    @classmethod
    def learn(cls, graph: "SearchGraph", listed: Sequence[Entry] | None = None) -> Self:
        """`listed` are the word lists; by default, the built-in ones."""
        from .brands import find_brands
        from .goods import learn_goods
        from .learning import learn_spelling, unheard_of
        from .usage import Usage

        usage, entries = Usage(graph), list(listed or read_word_lists())
        entries += find_brands(usage, entries)
        spelling = learn_spelling(usage, {w for entry in entries for w in entry.phrase.split()})
        reader, mistakes = Reader(entries, spelling), unheard_of(usage).union(spelling.mistakes)
        heads, signatures, flags = [], [], []
        for n, (query, words) in enumerate(zip(graph.queries, usage.queries, strict=True)):
            if n % _REPORT_EVERY == _REPORT_EVERY - 1:
                advance("Learning the guards", n, len(graph.queries))
            facts = reader.read(query)
            heads.append(facts.head)
            signatures.append(facts.signature)
            is_tag = "_" in query  # "laborday_movies_2011" is a campaign's link, and was not typed
            flags.append(
                PERSONAL * looks_personal(query)
                + MISSPELT * (is_tag or not facts.words or not mistakes.isdisjoint(words))
                + NARROWING * bool(facts.brands or facts.colors)
            )
        advance("Learning the guards", len(flags), len(flags))
        digests = np.array(signatures, np.uint32), np.array(flags, np.uint8)
        return cls(entries, spelling, learn_goods(usage, heads), *digests)

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.entries, self.spelling)

    def objection(self, query: str, rewrite: str) -> str | None:
        """What two texts in normal form differ in, such as "brand", or None if that is nothing."""
        mended = mend(query, self.reader, rewrite.__eq__).text
        return objection(self.reader.read(mended), self.reader.read(rewrite), self.goods)

    def save(self, folder: Path) -> None:
        arrays = {"signatures": self.signatures, "flags": self.flags}
        spelling = {field.name: getattr(self.spelling, field.name) for field in fields(Spelling)}
        storage.save(
            folder, "guards", arrays, entries=self.entries, spelling=spelling, goods=self.goods
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays, facts = storage.load(folder, "guards")
        entries = list(map(Entry._make, facts["entries"]))
        return cls(entries, Spelling(**facts["spelling"]), facts["goods"], **arrays)
