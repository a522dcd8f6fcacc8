"""Loops that run as plain Python for the first few queries, and as machine code after that.

Loading Numba takes about as long as 20 queries do without it, so a command that answers one query
should not wait for it. Numba's disk cache watches only the entry point's file: keep a loop's
helpers in the same file.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

from ...graph.progress import say

F = TypeVar("F", bound=Callable[..., Any])
WORTH_COMPILING = 16  # queries
_FAST = {"reassoc", "contract"}  # enough for SIMD sums, and infinities still work


@cache
def compiled(entry: F) -> F:
    import numba

    _announce_compiling()
    for name, value in entry.__globals__.items():
        if name.startswith("_") and isinstance(value, FunctionType):
            _allow_in_compiled_code(value)
    return cast(F, numba.njit(cache=True, nogil=True, fastmath=_FAST)(entry))


@cache
def _announce_compiling() -> None:
    """Numba's event comes only when its disk cache has missed."""
    from numba.core import event

    class Once(event.Listener):
        def on_start(self, event: event.Event) -> None:
            tell()

        def on_end(self, event: event.Event) -> None: ...

    tell = cache(lambda: say("Compiling. This takes up to a minute, once after an install."))
    event.register("numba:compile", Once())


@cache
def _allow_in_compiled_code(helper: FunctionType) -> None:
    from numba.extending import register_jitable

    register_jitable(fastmath=_FAST)(helper)
