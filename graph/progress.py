"""How long work reports on itself without printing. Each face chooses who listens."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Listener:
    """Hears nothing. The command line and the dashboard subclass it."""

    def say(self, message: str) -> None: ...

    def advance(self, stage: str, done: int, total: int) -> None: ...


_SILENT = Listener()
_listener = ContextVar("listener", default=_SILENT)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def say(message: str) -> None:
    _listener.get().say(message)


def advance(stage: str, done: int, total: int) -> None:
    _listener.get().advance(stage, done, total)


def track(items: Collection[T], stage: str) -> Iterator[T]:
    """Yield the items, reporting each one as a step of the stage."""
    for done, item in enumerate(items):
        advance(stage, done, len(items))
        yield item
    advance(stage, len(items), len(items))
