"""From a path to bytes and lines: standard input, folders, archives, compression, encodings."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from backports import zstd

from ..graph.errors import NearkinError
from .limits import MAX_RECORD_LENGTH
from .options import Reading

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2", ".zst", ".zstd")
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, BadZipFile)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
# Other code pages are not guessed at: a few short queries are too little to tell them apart.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
GUESSED = "windows-1252"
GUESSED_NOTE = (
    "Text that is not Unicode was read as Western European. If it is not, pass --encoding."
)
_BLOCKS_SEARCHED = 100_000
_LARGEST_BLOCK = 1 << 21

# Stands for bytes that are not text, so that they spoil one row and not the file. It is a
# noncharacter because real logs hold U+FFFD, the usual stand-in.
UNDECODED = "\ufdd0"
NOT_TEXT = "not text in this encoding (see --encoding)"
codecs.register_error("nearkin", lambda error: (UNDECODED, error.end))  # pyright: ignore[reportAttributeAccessIssue]


@dataclass(frozen=True)
class File:
    """Content that can be read any number of times, from its start."""

    name: str  # as messages give it
    path: PurePosixPath  # within its folder or archive; otherwise its bare name
    open_stored: Callable[[], IO[bytes]]

    @property
    def suffix(self) -> str:
        packed = self.path.suffix.lower() in _COMPRESSED_SUFFIXES
        return PurePosixPath(self.path.stem if packed else self.path).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes."""
        with readable(self.name), self.open_stored() as stored, ExitStack() as stack:
            start, stream = stored.read(16), stored
            stored.seek(0)
            for magic, decompress in _DECOMPRESSORS.items():
                if start.startswith(magic):
                    stream = stack.enter_context(decompress(stored))
            yield stream

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def blocks(self, size: int = 1 << 20) -> Iterator[bytes]:
        with self.open() as stream:
            yield from iter(partial(stream.read, size), b"")

    def on_disk(self, stack: ExitStack) -> Path:
        """A path to the decompressed bytes, for readers that need one."""
        with self.open() as stream:
            if isinstance(stream, io.BufferedReader) and isinstance(stream.raw, io.FileIO):
                return Path(stream.name)
            return _kept(stream, stack)

    def encoding(self, reading: Reading) -> str:
        try:
            "".encode(reading.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise NearkinError(
                f"{reading.encoding!r} is not an encoding. Pass --encoding as, say, windows-1251."
            ) from None
        return reading.encoding or self._found_encoding

    @cached_property
    def _found_encoding(self) -> str:
        """Judged where the text first goes beyond ASCII, which can be far into a log."""
        blocks = islice(self.blocks(4096), _BLOCKS_SEARCHED)
        sample = next((block for block in blocks if not block.isascii() or _is_wide(block)), None)
        if sample is None:
            return "utf-8"
        import chardet  # slow to load, and most files do without

        encodings = _ENCODINGS + ["utf-16-le", "utf-16-be"] * _is_wide(sample)
        found = chardet.detect(sample + next(blocks, b""), include_encodings=encodings)
        return (found["encoding"] or "utf-8").lower()

    @contextmanager
    def text(self, encoding: str) -> Iterator[IO[str]]:
        with self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding, errors="nearkin")
            except UnicodeError as error:
                raise NearkinError(
                    f"Cannot read {self.name} as {encoding}: {error}. Pass another --encoding."
                ) from error

    def line_blocks(self, encoding: str) -> Iterator[list[str]]:
        """Whole lines without their ends. Blocks start small, for those who want only the top."""
        size, number = 4096, 0
        with self.text(encoding) as text:
            while block := text.read(size):
                block += text.readline(MAX_RECORD_LENGTH)
                # Files that were joined end to end each bring a byte-order mark.
                whole = block.removeprefix("\ufeff").replace("\n\ufeff", "\n")
                lines = whole.removesuffix("\n").split("\n")
                size, number = min(4 * size, _LARGEST_BLOCK), number + len(lines)
                if len(lines[-1]) >= MAX_RECORD_LENGTH - 1:
                    raise NearkinError(
                        f"{self.name}, line {number}: the line reaches the limit of "
                        f"{MAX_RECORD_LENGTH:,} characters. Save the file with one row a line."
                    )
                yield lines

    def lines(self, encoding: str) -> Iterator[str]:
        return chain.from_iterable(self.line_blocks(encoding))


def _is_wide(block: bytes) -> bool:
    """Like UTF-16 with no byte-order mark, rather than like text that is padded with zeros."""
    return 4 * block.count(0) > len(block) and 20 * block.count(b"\0\0") < len(block)


def name_of(path: str | os.PathLike[str]) -> str:
    return "standard input" if path == "-" else _as_text(Path(os.path.abspath(path)).name)  # noqa: PTH100


def files_in(path: str | os.PathLike[str], stack: ExitStack) -> list[File]:
    """The file itself, or the files in a folder or zip archive. They last as long as `stack`."""
    name, place = name_of(path), Path(path).expanduser()
    with readable(str(path)):
        if path == "-":
            place = _kept(sys.stdin.buffer, stack)
        elif place.is_dir():
            members = (_member(name, inner, place) for inner in _walk(place))
            return [
                file
                for member in members  # a .docx is a zip too, and is no folder
                for file in (_unzipped(member, stack) if member.suffix == ".zip" else [member])
            ]
        elif not place.is_file():
            place = _kept(stack.enter_context(place.open("rb")), stack)
        return _unzipped(File(name, PurePosixPath(name), partial(place.open, "rb")), stack)


def _member(folder_name: str, path: Path, folder: Path) -> File:
    inner = PurePosixPath(_as_text(path.relative_to(folder).as_posix()))
    return File(f"{folder_name}/{inner}", inner, partial(path.open, "rb"))


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if _is_hidden(path.name):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _walk(path)


def _unzipped(file: File, stack: ExitStack) -> list[File]:
    """The files in an archive; anything else as it is."""
    if file.start(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
        return [file]
    archive = stack.enter_context(ZipFile(stack.enter_context(file.open())))
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return [file]
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise NearkinError(f"{file.name} has a password. Unpack it first.")
    return [
        File(f"{file.name}/{name}", PurePosixPath(name), partial(archive.open, name))
        for name in sorted(archive.namelist())
        if not name.endswith("/") and not any(map(_is_hidden, name.split("/")))
    ]


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _as_text(name: str) -> str:
    """A file's name as UTF-8, whatever the locale."""
    return os.fsencode(name).decode(errors="replace")


def _kept(stream: IO[bytes], stack: ExitStack) -> Path:
    """A pipe can be read only once, so its bytes go to a temporary file."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nearkin-"))) / "piped"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


@contextmanager
def readable(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, RuntimeError) as error:  # zipfile raises this for flags it cannot honour
        if isinstance(error, OSError) and error.strerror:
            raise NearkinError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
        raise NearkinError(
            f"{name} is damaged or cut short ({error}). Export or download it again."
        ) from error
