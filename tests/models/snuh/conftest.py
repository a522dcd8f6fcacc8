import random

import pytest

from nearkin.graph.corpus import Document
from nearkin.models.snuh.batches import Run
from nearkin.models.snuh.default import train_default
from nearkin.models.snuh.encoder import Encoder
from nearkin.models.snuh.index import DocumentIndex
from nearkin.models.snuh.listing import Entry, Listing
from nearkin.models.snuh.neighborhood import neighborhood_of
from nearkin.models.snuh.words import full_text


@pytest.fixture(scope="session")
def planted():
    """Four topics. Half of each document's words are its topic's, and half are anybody's."""
    draw = random.Random(0)

    def document(number):
        topic = f"topic{number % 4}"
        words = [f"{draw.choice([topic, 'shared'])}x{draw.randrange(40)}" for _ in range(30)]
        return Document(f"{number:03}", f"Page {number}", " ".join(words), labels=(topic,))

    return [document(number) for number in range(240)]


@pytest.fixture(scope="session")
def index_of():
    def build(documents, bits=32):
        documents = sorted(documents)
        data, _ = neighborhood_of(documents)
        encoder = Encoder(data.vocabulary, train_default(data, Run(bits)), {"id": "model"})
        counts = data.vocabulary.count(map(full_text, documents))
        return DocumentIndex(encoder, Listing(list(map(Entry.of, documents)), counts))

    return build
