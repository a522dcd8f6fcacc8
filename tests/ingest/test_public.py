"""The downloads, from a local server, of generated files in the originals' layout."""

import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import polars as pl
import pytest

from nearkin.graph.errors import NearkinError
from nearkin.ingest import public


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    folder = tmp_path / "mirror"
    folder.mkdir()
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("NEARKIN_DATA_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("NEARKIN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def as_mirrored(original, mirror):
    content = (mirror / original.name).read_bytes()
    return original._replace(sha256=hashlib.sha256(content).hexdigest())


def test_esci_is_fetched_once_and_gives_its_relevant_pairs(mirror):
    rows = [
        ("TV", "A", "us", "E", 1),
        ("tv", "B", "us", "I", 1),
        ("tv", "C", "us", "S", 0),
        ("tv", "D", "jp", "E", 1),
    ]
    names = ["query", "product_id", "product_locale", "esci_label", "small_version"]
    pl.DataFrame(rows, names, orient="row").write_parquet(mirror / public.ESCI_EXAMPLES.name)
    original = as_mirrored(public.ESCI_EXAMPLES, mirror)
    assert public.fetch_esci(original=original)[0][0].pairs == [("tv", "A", 1)]
    (mirror / original.name).unlink()
    [(log, _)] = public.fetch_esci(small=False, original=original)
    assert log.pairs == [("tv", "A", 1), ("tv", "C", 1)]


def test_newsgroup_posts_lose_their_headers_and_gain_a_split(mirror):
    post = "From: a\nSubject: Caf\xe9 racers\nNewsgroups: rec.autos\n\nMy caf\xe9 racer.\n".encode(
        "latin-1"
    )
    with tarfile.open(mirror / public.NEWSGROUPS.name, "w:gz") as archive:
        for number in range(20):
            member = tarfile.TarInfo(
                f"20news-bydate-{'test' if number else 'train'}/rec.autos/{number}"
            )
            member.size = len(post)
            archive.addfile(member, io.BytesIO(post))
    documents, _ = public.fetch_20news(as_mirrored(public.NEWSGROUPS, mirror))
    assert len(documents) == 20
    assert {(d.title, d.text, d.labels) for d in documents} == {
        ("Café racers", "My café racer.", ("rec.autos",))
    }
    assert {document.split for document in documents} == {"train", "validation", "test"}


def test_a_file_that_is_not_the_original_is_refused(mirror):
    (mirror / public.NEWSGROUPS.name).write_bytes(b"something else")
    with pytest.raises(NearkinError, match="corrupt"):
        public.fetch_20news()
