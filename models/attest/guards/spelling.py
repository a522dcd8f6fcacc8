"""The shop's own dictionary: its words, and the ways its shoppers get them wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

LONGEST = 24  # letters; a longer word is not worth mending


@dataclass(frozen=True)
class Spelling:
    counts: dict[str, int]  # every word of the known queries and the titles
    mistakes: dict[str, str]  # "dril" -> "drill", "drillbit" -> "drill bit"
    compounds: dict[str, str]  # "book case" -> "bookcase"
    between: dict[str, str]  # two letters -> those that some word has between them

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
        near = counts.keys() & self._slips(word)
        ranked = sorted(near, key=lambda w: (w in self.mistakes, w[0] != word[0], -counts[w], w))
        splits = [
            (min(counts[word[:i]], counts[word[i:]]), f"{word[:i]} {word[i:]}")
            for i in range(2, len(word) - 1)
            if word[:i] in counts and word[i:] in counts
        ]
        return ranked + [split for _, split in sorted(splits, reverse=True)]

    def knows_script_of(self, text: str) -> bool:
        return not self._letters.isdisjoint(text)

    def _slips(self, word: str) -> Iterator[str]:
        """Every text that one deletion, swap, insertion or replacement makes of the word."""
        line = f" {word} "
        for i in range(len(word) + 1):
            head, tail = word[:i], word[i:]
            rest = tail[1:]
            yield head + rest
            yield head + rest[:1] + tail[:1] + rest[1:]
            for letter in self.between.get(line[i : i + 2], ""):
                yield head + letter + tail
            for letter in self.between.get(line[i : i + 3 : 2], ""):
                yield head + letter + rest

    @cached_property
    def _letters(self) -> frozenset[str]:
        return frozenset("".join(self.between.values()))

    @cached_property
    def _compound_starts(self) -> frozenset[str]:
        return frozenset(pair.partition(" ")[0] for pair in self.compounds)
