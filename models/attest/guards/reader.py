"""From a text to its facts."""

from collections.abc import Sequence

from .facts import Facts
from .phrases import Part, Phrases
from .spelling import Spelling
from .tokens import glued, stem, tokens
from .wordlists import Entry

_LONGEST_CODE = 4  # letters; "battlefield3" is a word and a number
_COLLECTED = frozenset(Facts._fields) - {"numbers"}
_RENAMED = frozenset(["numbers", "sizes", "audiences", "colors", "brands", "negated"])
_SILENT = frozenset(["units", "by", "fillers", "negations.before", "negations.after"])


class Reader:
    def __init__(self, entries: Sequence[Entry], spelling: Spelling) -> None:
        self.spelling = spelling
        self._phrases = Phrases(entries, spelling.counts)
        self._links, self._wrappers = self._phrases.lists["links"], self._phrases.lists["wrappers"]
        self._listed = {word for entry in entries for word in entry.phrase.split()}

    def knows(self, word: str) -> bool:
        """Is it a number, a word of the shop's, or a word of the lists?"""
        return word in self.spelling.counts or not word[0].isalpha() or stem(word) in self._listed

    def read(self, text: str) -> Facts:
        """`text` is in normal form."""
        parts = self._phrases.parts(list(map(stem, self.spelling.standard(tokens(text)))))
        numbers, dimensions = _numbers(parts)
        words = tuple(
            meaning if kind in _RENAMED else phrase
            for phrase, kind, meaning in parts
            if kind not in _SILENT and not (dimensions and phrase == "s")  # "2x4s"
        )
        found = _collected(parts)
        if numbers:
            codes = {run for run in glued(text) if len(run) <= _LONGEST_CODE and run in words}
            found["codes"] = frozenset(codes.union(found.get("codes", ())))
        return Facts(words, self._head(parts), numbers, dimensions, **found)

    def _head(self, parts: list[Part]) -> str:
        """The last ordinary word, before any "for" or "with"."""
        head = ""
        for phrase, kind, _ in parts:
            if not kind or kind == "accessories":
                head = head if phrase in self._wrappers else phrase
            elif head and phrase in self._links and kind not in ("units", "by"):
                break
        return head


def _numbers(parts: list[Part]) -> tuple[tuple[tuple[str, str], ...], tuple[str, ...]]:
    numbers, dimensions, last = [], [], ""
    for _, kind, meaning in parts:
        if kind == "numbers":
            dimensions += [numbers[-1][0], meaning] if last == "by" else []
            numbers.append((meaning, ""))
        elif kind == "units":
            numbers[-1] = numbers[-1][0], meaning
        last = kind
    return tuple(numbers), tuple(dimensions)


def _collected(parts: list[Part]) -> dict[str, frozenset[str]]:
    """The meanings of each kind. What a negation points at counts as negated, and nothing else."""
    found: dict[str, frozenset[str]] = {}
    negating, previous = False, ""
    for phrase, kind, meaning in parts:
        if kind == "negations.before":
            negating = True
        elif kind == "negations.after" and previous:
            kind, meaning = "negated", previous
        elif kind not in _SILENT:
            if negating and kind != "numbers":  # but not in "no 2 pencil"
                kind, meaning = "negated", meaning or phrase
            negating, previous = False, phrase
        if kind in _COLLECTED:
            found[kind] = frozenset([meaning, *found.get(kind, ())])
    return found
