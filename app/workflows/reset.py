"""Emptying a workspace."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ...graph.store import reset as store
from ..home import Home

_STAMP = "[0-9]" * 8 + "-" + "[0-9]" * 6 + "-" + "[0-9]" * 6
MANIFEST = "snapshot.json"
# A workspace may be a folder that holds a user's files too, so nearkin's are known by name.
MADE = (
    MANIFEST,
    f"models/*-{_STAMP}/*",
    "results/attest*.json",
    "results/snuh*.json",
    f"rejects/{_STAMP}.csv",
)


def reset(home: Home) -> None:
    if not home.folder.exists() and not home.own_server:
        return
    with home.locked():
        if home.has_database:
            store.reset(home.connect())
        remove_files(home)


def remove_files(home: Home, keep: Collection[Path] = ()) -> None:
    """The manifest goes first, so that it never names a part that has gone."""
    for path in (path for pattern in MADE for path in sorted(home.folder.glob(pattern))):
        if path not in keep:
            path.unlink()
            if path.parent != home.folder:
                with suppress(OSError):  # until its last file has gone
                    path.parent.rmdir()
