import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nearkin.app import NearkinError
from nearkin.app.snapshot import KEPT, Snapshot
from nearkin.models import storage


@pytest.fixture
def snapshot(tmp_path):
    return Snapshot(tmp_path)


def write(snapshot, text):
    return snapshot.write("attest", lambda folder: (folder / "text").write_text(text))


def read(folder):
    return folder and (folder / "text").read_text()


def test_a_part_answers_only_once_it_is_served(snapshot):
    part = write(snapshot, "one")
    assert snapshot.load(["attest"], read) is None
    snapshot.serve(attest=part)
    assert snapshot.load(["attest"], read) == "one"
    with pytest.raises(TypeError):
        write(snapshot, 2)
    assert list(snapshot.parts.iterdir()) == [part]


def test_old_parts_go_but_never_the_served_one(snapshot):
    parts = [write(snapshot, str(n)) for n in range(KEPT + 2)]
    snapshot.serve(attest=parts[0])
    assert snapshot.kept("attest") == [*parts[:1:-1], parts[0]]


def test_the_old_part_answers_while_the_new_one_loads(snapshot):
    loading, go_on = threading.Event(), threading.Event()

    def slowly(folder):
        if read(folder) == "new":
            loading.set()
            go_on.wait(30)
        return read(folder)

    snapshot.serve(attest=write(snapshot, "old"))
    snapshot.load(["attest"], slowly)
    snapshot.serve(attest=write(snapshot, "new"))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(snapshot.load, ["attest"], slowly)
        loading.wait(30)
        assert snapshot.load(["attest"], slowly) == "old"
        go_on.set()
    assert first.result() == snapshot.load(["attest"], slowly) == "new"


def test_the_old_part_answers_if_the_new_one_is_damaged(snapshot):
    def facts(folder):
        return storage.load(folder, "part")[1]

    for age in ("old", "new"):
        part = snapshot.write("attest", lambda to, age=age: storage.save(to, "part", {}, age=age))
        snapshot.serve(attest=part)
        if age == "new":
            (part / "part.json").write_text("{}")
        assert snapshot.load(["attest"], facts) == {"age": "old"}
    with pytest.raises(NearkinError, match="damaged"):
        Snapshot(snapshot.parts.parent).load(["attest"], facts)
    storage.save(part, "part", {}, age="mended")
    assert snapshot.load(["attest"], facts) == {"age": "mended"}


@pytest.mark.parametrize(
    ("content", "remedy"),
    [("", "damaged"), ("[]", "damaged"), ('{"format": 2}', "Upgrade nearkin")],
)
def test_a_manifest_that_cannot_be_read(snapshot, tmp_path, content, remedy):
    (tmp_path / "snapshot.json").write_text(content)
    with pytest.raises(NearkinError, match=remedy):
        snapshot.served()
