"""The shop's own dictionary: its words, and the ways its shoppers get them wrong."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

LONGEST = 24  # letters; a longer word is not worth mending
_LAST_LETTER = chr(0x10FFFF)


@dataclass(frozen=True)
class Spelling:
    counts: dict[str, int]  # every word of the known queries and the titles
    mistakes: dict[str, str]  # "dril" -> "drill", "drillbit" -> "drill bit"
    compounds: dict[str, str]  # "book case" -> "bookcase"

    def standard(self, words: list[str]) -> list[str]:
        """With the log's known mistakes mended, and split compounds joined."""
        if not self.mistakes.keys().isdisjoint(words):
            mend = self.mistakes
            words = [part for w in words for part in (mend[w].split() if w in mend else [w])]
        if self._compound_starts.isdisjoint(words):
            return words
        joined = words[:1]
        for word in words[1:]:
            if compound := self.compounds.get(f"{joined[-1]} {word}"):
                joined[-1] = compound
            else:
                joined.append(word)
        return joined

    def guesses(self, word: str) -> list[str]:
        """The known words one slip away, likeliest first; then its split into two known words."""
        if len(word) > LONGEST:
            return []
        counts = self.counts
        near = self._one_slip_from(word)
        ranked = sorted(near, key=lambda w: (w in self.mistakes, w[0] != word[0], -counts[w], w))
        splits = [
            (min(counts[word[:i]], counts[word[i:]]), f"{word[:i]} {word[i:]}")
            for i in range(2, len(word) - 1)
            if word[:i] in counts and word[i:] in counts
        ]
        return ranked + [split for _, split in sorted(splits, reverse=True)]

    def knows_script_of(self, text: str) -> bool:
        return not self._letters.isdisjoint(text)

    def _one_slip_from(self, word: str) -> set[str]:
        """A slip spares the word's first half or its last, so only those words are compared."""
        half, alike = len(word) // 2, []
        for length in range(len(word) - 1, len(word) + 2):
            forwards, backwards = self._shelf(length)
            alike += _starting(forwards, word[:half])
            alike += [other[::-1] for other in _starting(backwards, word[:half:-1])]
        return {
            w for w, _, _ in extract(word, alike, scorer=OSA.distance, score_cutoff=1, limit=None)
        }

    @cached_property
    def _shelf(self) -> Callable[[int], tuple[list[str], list[str]]]:
        """The words of a length, sorted; and the same, each written backwards."""

        by_length = defaultdict(list)
        for word in self.counts:
            by_length[len(word)].append(word)

        @cache
        def shelf(length: int) -> tuple[list[str], list[str]]:
            return sorted(by_length[length]), sorted([word[::-1] for word in by_length[length]])

        return shelf

    @cached_property
    def _letters(self) -> frozenset[str]:
        return frozenset("".join(self.counts))

    @cached_property
    def _compound_starts(self) -> frozenset[str]:
        return frozenset(pair.partition(" ")[0] for pair in self.compounds)


def _starting(words: list[str], start: str) -> list[str]:
    return words[bisect_left(words, start) : bisect_left(words, start + _LAST_LETTER)]
