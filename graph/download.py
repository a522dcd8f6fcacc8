"""Downloads into the user's cache. A file appears under its name only once it is whole."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import requests
from filelock import FileLock
from platformdirs import user_cache_path

from .errors import NearkinError

CHUNK = 1 << 20


def cache_folder() -> Path:
    return Path(os.environ.get("NEARKIN_CACHE") or user_cache_path("nearkin")).absolute()


def download(
    url: str,
    target: Path,
    sha256: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Fetch `url` unless the cache holds it. `on_progress` hears (bytes so far, bytes in all)."""
    if _is_whole(target, sha256):
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(target.name + ".part")
    with FileLock(target.with_name(target.name + ".lock")):
        if _is_whole(target, sha256):
            return target
        try:
            _fetch(url, partial, on_progress)
            if not _is_whole(partial, sha256):
                raise NearkinError(
                    f"The download of {target.name} is corrupt: its SHA-256 is not {sha256}. "
                    "Run the command again; if that fails too, check your proxy or mirror."
                )
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    return target


def _is_whole(path: Path, sha256: str | None) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return sha256 is None or hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _fetch(url: str, partial: Path, on_progress: Callable[[int, int], None] | None) -> None:
    try:
        with requests.get(url, stream=True, timeout=60) as response, partial.open("wb") as file:
            response.raise_for_status()
            total = int(response.headers.get("Content-Length", 0))
            for chunk in response.iter_content(CHUNK):
                file.write(chunk)
                if on_progress:
                    on_progress(file.tell(), max(total, file.tell()))
    except requests.RequestException as error:
        # The error's own text would repeat the address, with a mirror's password in it.
        answer = error.response
        cause = type(error).__name__ if answer is None else f"HTTP {answer.status_code}"
        raise NearkinError(
            f"Could not download {partial.stem} ({cause}). "
            "Check the network, proxy or mirror, and run the command again."
        ) from error
