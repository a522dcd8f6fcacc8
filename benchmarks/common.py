"""What the benchmarks share: where the data is, a clock, and a row of the speed table."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from tabulate import tabulate

T = TypeVar("T")
DATA = Path(os.environ.get("NEARKIN_DATA") or Path(__file__).parents[2] / "shared" / "data")


class Race(NamedTuple):
    """One piece of work, timed for nearkin and for a rival in the same run, in seconds."""

    work: str
    rival: str
    ours: float
    theirs: float
    note: str = ""


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def print_table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    print(tabulate(rows, list(headers), tablefmt="github", disable_numparse=True), flush=True)


def print_races(races: Iterable[Race]) -> None:
    print_table(
        ["Work", "Rival", "nearkin, s", "Rival, s", "Times as fast", "Note"],
        (
            [
                r.work,
                r.rival,
                f"{r.ours:.3g}",
                f"{r.theirs:.3g}",
                f"{r.theirs / r.ours:.2f}",
                r.note,
            ]
            for r in races
        ),
    )
