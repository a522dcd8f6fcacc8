"""The values in a JSON Lines file or a JSON array, one at a time, with their line numbers."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from ..graph.errors import NearkinError
from .files import File
from .limits import MAX_JSON_DEPTH, MAX_RECORD_LENGTH


class Unreadable(str):
    """A line that is not JSON."""


class _TooLongError(NearkinError):
    pass


def _spelled(number: str) -> str:
    return number.removesuffix(".0")


# Numbers stay as they were written, so a long id loses no digit.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=_spelled, parse_constant=str, strict=False)
_FILLER = re.compile(r"(?:[\s,\ufeff]+|(?:```|//).*\n?)*+")
_WRAPPER = re.compile(r'\{[^\[]{0,10000}":\s*\[(?=\s*\{)')
_CHUNK = 1 << 20


def json_values(file: File, encoding: str) -> Iterator[tuple[int, Any]]:
    """A blank or comment line in JSON Lines gives None."""
    with file.text(encoding) as text:
        start = text.read(_CHUNK)
    first = start[_end_of_filler(start, 0) :].split("\n", 2)[:2]
    # Either line will do: the first may be the one that is broken.
    if first[0].startswith("{") and any(isinstance(_parsed(line), dict) for line in first):
        yield from enumerate(map(_parsed, file.lines(encoding)), 1)
    else:
        with file.text(encoding) as text:
            yield from _Stream(text, file.name).values()


def _end_of_filler(text: str, start: int) -> int:
    filler = _FILLER.match(text, start)
    return filler.end() if filler else start


def _parsed(line: str) -> Any:
    line = line.strip().removesuffix(",")
    if not line or line.startswith(("```", "//")):
        return None
    try:
        return _DECODER.decode(line[:-2] + "}" if line.endswith(",}") else line)
    except (ValueError, RecursionError):
        return Unreadable(line)


class _Stream:
    """Values laid out in any way, read through a window so that an array is never held whole."""

    def __init__(self, text: IO[str], name: str) -> None:
        self._text, self._name = text, name
        self._window, self._at, self._line = "", 0, 1

    def values(self) -> Iterator[tuple[int, Any]]:
        in_array = wrapped = False
        while sign := self._next_sign():
            if sign == "]" and wrapped:
                return
            if sign == ("]" if in_array else "["):
                in_array = not in_array
                self._at += 1
                continue
            try:
                yield self._line, self._value()
            except _TooLongError:
                # An object too large to hold may be a mere wrapper around the rows.
                if in_array or not (wrapper := _WRAPPER.match(self._window, self._at)):
                    raise
                self._move_to(wrapper.end())
                in_array = wrapped = True
        if in_array:
            raise self._error("the file ends before its array does")

    def _next_sign(self) -> str:
        while (end := _end_of_filler(self._window, self._at)) >= len(self._window) - 2:
            if not self._widen():
                break
        self._move_to(end)
        return self._window[self._at : self._at + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._at)
            except RecursionError:
                raise self._error(f"nested more than {MAX_JSON_DEPTH} deep") from None
            except json.JSONDecodeError as error:
                stop = error.pos - self._at
                cut_off = "Unterminated" in error.msg or len(self._window) - error.pos < 16
                if not (cut_off and self._widen()):
                    self._move_to(self._at + stop)
                    raise self._error(f"not valid JSON ({error.msg})") from None
            else:
                if end < len(self._window) or not self._widen():
                    self._move_to(end)
                    return value

    def _widen(self) -> bool:
        """Read on. At the end of the file, nothing changes."""
        held = len(self._window) - self._at
        if held >= MAX_RECORD_LENGTH:
            cause = f"one value reaches the limit of {MAX_RECORD_LENGTH:,} characters"
            raise _TooLongError(*self._error(cause).args)
        if more := self._text.read(min(max(_CHUNK, held), MAX_RECORD_LENGTH - held)):
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)

    def _move_to(self, position: int) -> None:
        self._line += self._window.count("\n", self._at, position)
        self._at = position

    def _error(self, cause: str) -> NearkinError:
        return NearkinError(
            f"{self._name}, line {self._line}: {cause}. Mend it, or export it as JSON Lines."
        )
