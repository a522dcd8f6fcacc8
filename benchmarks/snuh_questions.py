"""How often a title, typed as a question, finds its own document in the top ten."""

import random

import bm25s
import numpy as np

from nearkin.graph.corpus import Document
from nearkin.ingest.sample_documents import sample_documents
from nearkin.models.snuh.answers import Order
from nearkin.models.snuh.batches import Run
from nearkin.models.snuh.default import train_default
from nearkin.models.snuh.encoder import Encoder
from nearkin.models.snuh.index import DocumentIndex
from nearkin.models.snuh.listing import Entry, Listing
from nearkin.models.snuh.neighborhood import neighborhood_of
from nearkin.models.snuh.words import full_text

from .common import print_table
from .snuh_data import corpus

TOP, QUESTIONS = 10, 500


def found_shares(documents: list[Document], keep_titles: bool) -> list[str]:
    """By distance alone, as nearkin orders a question, and by BM25."""
    asked = random.Random(0).sample(documents, min(QUESTIONS, len(documents)))
    # A docstring's title opens with the function's name, which would give the answer away.
    questions = [Document(d.id, text=d.title.split(": ", 1)[-1]) for d in asked]
    stored = documents if keep_titles else [d._replace(title="") for d in documents]
    data, stored = neighborhood_of(stored)
    encoder = Encoder(data.vocabulary, train_default(data, Run(64)), {})
    index = DocumentIndex(encoder, Listing(list(map(Entry.of, stored)), data.counts))

    def ours(order: Order) -> list[list[str]]:
        answers = (index.similar(query, TOP, order) for query in index.queries(questions))
        return [[neighbor.id for neighbor in answer.neighbors] for answer in answers]

    return [
        f"{np.mean([q.id in ids for q, ids in zip(questions, results, strict=True)]):.3f}"
        for results in (ours("distance"), ours("auto"), _bm25(stored, questions))
    ]


def _bm25(stored: list[Document], questions: list[Document]) -> list[list[str]]:
    texts, asked = (
        bm25s.tokenize(list(map(full_text, part)), show_progress=False)
        for part in (stored, questions)
    )
    rival = bm25s.BM25()
    rival.index(texts, show_progress=False)
    rows, _ = rival.retrieve(asked, k=TOP, show_progress=False)
    return [[stored[row].id for row in found] for found in rows]


def main() -> None:
    docstrings = sample_documents()
    collections = {
        "SciPy's docstrings, a sample": random.Random(0).sample(docstrings, 150),
        "SciPy's docstrings": docstrings,
        "reuters": [d for d in corpus("reuters").documents if d.title and d.text],
    }
    print_table(
        ["Collection", "Documents", "Titles", "By distance", "nearkin", "BM25"],
        (
            [name, f"{len(documents):,}", titles, *found_shares(documents, titles == "indexed")]
            for name, documents in collections.items()
            for titles in ("indexed", "withheld")
        ),
    )


if __name__ == "__main__":
    main()
