"""Emptying a workspace."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ...graph.store import reset as store
from ..files import is_ours
from ..home import Home

_STAMP = "[0-9]" * 8 + "-" + "[0-9]" * 6 + "-" + "[0-9]" * 6
MANIFEST = "snapshot.json"
MADE = (MANIFEST, f"models/*-{_STAMP}/*", "results/*.json", f"rejects/{_STAMP}.csv")


def reset(home: Home) -> None:
    if not home.folder.exists() and not home.own_server:
        return
    with home.locked():
        if home.has_database:
            store.reset(home.connect())
        remove_files(home)


def made_files(home: Home) -> list[Path]:
    """A workspace may be a folder with a user's files too, so nearkin's are known by their form."""
    paths = (path for pattern in MADE for path in sorted(home.folder.glob(pattern)))
    return [path for path in paths if path.parent != home.folder / "results" or is_ours(path)]


def remove_files(home: Home, keep: Collection[Path] = ()) -> None:
    """The manifest goes first, so that it never names a part that has gone."""
    for path in made_files(home):
        if path not in keep:
            path.unlink()
            if path.parent != home.folder:
                with suppress(OSError):  # until its last file has gone
                    path.parent.rmdir()
