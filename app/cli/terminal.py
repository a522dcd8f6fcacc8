"""Progress on standard error: bars in a terminal, and an occasional line in a log file."""

import sys
import time
from typing import Any

from ...graph.progress import Listener
from .common import plain

QUIET_SECONDS = 15


class Terminal(Listener):
    def __init__(self) -> None:
        self._bar: Any = None
        self._stage = ""
        self._spoke = time.monotonic()

    def say(self, message: str) -> None:
        self.close()
        print("\n".join(map(plain, message.splitlines())), file=sys.stderr, flush=True)
        self._spoke = time.monotonic()

    def advance(self, stage: str, done: int, total: int) -> None:
        if done >= total:
            self.close()
        elif sys.stderr.isatty():
            self._draw(stage, done, total)
        elif time.monotonic() - self._spoke > QUIET_SECONDS:
            self.say(f"{stage}: {done / total:.0%}")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _draw(self, stage: str, done: int, total: int) -> None:
        from tqdm import tqdm

        if self._bar is None or stage != self._stage:
            self.close()
            layout = "{desc}: {percentage:3.0f}% |{bar}| {elapsed}, {remaining} left"
            self._bar = tqdm(desc=stage, total=total, leave=False, delay=0.5, bar_format=layout)
            self._stage = stage
        self._bar.update(done - self._bar.n)
