"""The serving snapshot: all that answering needs, with no database.

It is a small manifest that names one *part* of each kind (`attest`, `rules`, ...). A part is a
folder that never changes once written. Replacing the manifest swaps parts atomically.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from ..graph.errors import DamagedError
from ..graph.progress import say
from .files import flush, read_json, write_json

T = TypeVar("T")
KEPT = 3  # parts of each kind, for going back and for readers that are still loading one


class Snapshot:
    def __init__(self, workspace: Path) -> None:
        self.parts = workspace / "models"
        self._manifest = workspace / "snapshot.json"
        self._loaded: dict[Callable[..., Any], tuple[list[Path | None], Any]] = {}
        self._damaged: dict[Callable[..., Any], list[object]] = {}
        self._loading = Lock()

    def served(self) -> dict[str, str]:
        """The name of the served part, by kind."""
        return (read_json(self._manifest) or {"parts": {}})["parts"]

    def folder(self, kind: str) -> Path | None:
        name = self.served().get(kind)
        return self.parts / name if name else None

    def kept(self, kind: str) -> list[Path]:
        """Newest first."""
        return sorted(self.parts.glob(f"{kind}-[0-9]*"), reverse=True)

    def write(self, kind: str, save: Callable[[Path], object]) -> Path:
        """Have `save` fill a new part's folder. Nothing is served from it until `serve`."""
        part = self.parts / f"{kind}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
        with _scratch(self.parts / ".writing") as scratch:
            save(scratch)
            for path in scratch.iterdir():
                flush(path)
            scratch.replace(part)
        return part

    def serve(self, **parts: Path | None) -> None:
        """Swap in these parts, by kind, all at once. None stops serving a kind."""
        served = self.served() | {kind: part and part.name for kind, part in parts.items()}
        write_json(self._manifest, {"parts": {k: name for k, name in served.items() if name}})
        for kind in parts:
            self.prune(kind, keep=KEPT)

    def prune(self, kind: str, keep: int) -> None:
        """Delete all but the newest `keep` parts of a kind, and never the served one."""
        for part in self.kept(kind)[keep:]:
            if part != self.folder(kind):
                shutil.rmtree(part, ignore_errors=True)

    def load(self, kinds: Sequence[str], loader: Callable[..., T]) -> T:
        """`loader(*folders)`, with None for a missing kind, kept until a part is swapped.

        While one thread loads new parts, the others go on answering from the old ones. So do all
        of them, if the new ones are damaged.
        """
        served = self.served()
        folders = [self.parts / served[kind] if kind in served else None for kind in kinds]
        known = self._loaded.get(loader)
        if known and (known[0] == folders or self._is_still_damaged(loader, folders)):
            return known[1]
        if not self._loading.acquire(blocking=known is None) and known:
            return known[1]
        files = _files_in(folders)
        try:
            if self._loaded.get(loader) is known:
                self._loaded[loader] = folders, loader(*folders)
                self._damaged.pop(loader, None)
        except DamagedError as error:
            if known is None:
                raise
            say(f"{error} Until then, answers come from the model that was loaded before.")
            self._damaged[loader] = files
        finally:
            self._loading.release()
        return self._loaded[loader][1]

    def _is_still_damaged(self, loader: Callable[..., Any], folders: list[Path | None]) -> bool:
        """A copy that was under way will have changed some file since."""
        return loader in self._damaged and self._damaged[loader] == _files_in(folders)


def _files_in(folders: list[Path | None]) -> list[object]:
    files: list[object] = [*folders]
    for folder in filter(None, folders):
        with suppress(OSError):
            files += [(p.name, p.stat().st_size, p.stat().st_mtime) for p in folder.iterdir()]
    return files


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """An empty folder. Writers hold the workspace's lock, so what is there was left by a crash."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
