"""What a query asks for that a rewrite must respect."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .spelling import Spelling
from .tokens import glued, is_number, stem, tokens, values
from .wordlists import Entry

UNSAID_UNITS = ("", "inch", "foot")  # "30 range" is "30 inch range"
_LONGEST_CODE = 4  # letters; "battlefield3" is a word and a number
_NONE: frozenset[str] = frozenset()
Role = tuple[str, str]  # (kind, meaning)


class Facts(NamedTuple):
    words: tuple[str, ...]  # stems in standard spelling, without fillers and units
    head: str = ""  # the word that says what is wanted: "rod" in "curtain rod for bay window"
    is_thing: bool = False  # whether the head is a kind of goods
    numbers: tuple[tuple[str, str], ...] = ()  # (value, unit), in order
    dimensions: tuple[str, ...] = ()  # the values that stand around an "x", in order
    codes: frozenset[str] = _NONE  # the letters of model codes
    sizes: frozenset[str] = _NONE
    audiences: frozenset[str] = _NONE
    negated: frozenset[str] = _NONE  # "without mattress"
    lacking: frozenset[str] = _NONE  # "cordless", "unfinished"
    accessories: frozenset[str] = _NONE
    brands: frozenset[str] = _NONE
    colours: frozenset[str] = _NONE
    contrasts: frozenset[str] = _NONE  # "group:side"

    @property
    def amounts(self) -> list[str]:
        return sorted(v if unit in UNSAID_UNITS else f"{v} {unit}" for v, unit in self.numbers)

    @property
    def signature(self) -> int:
        """Equal for a query and each of its safe rewrites, so most candidates need no reading."""
        sets = self.sizes, self.audiences, self.negated, self.accessories
        if not (self.numbers or any(sets)):
            return 0
        return zlib.crc32(ascii([self.amounts, *map(sorted, sets)]).encode())

    @property
    def wording(self) -> str:
        """Equal for texts that differ only in word order, plurals, spelling and fillers."""
        return "".join(sorted(self.words))


class Reader:
    def __init__(self, entries: Sequence[Entry], spelling: Spelling) -> None:
        self.spelling = spelling
        self._lists: dict[str, dict[str, str]] = defaultdict(dict)
        self._roles: dict[str, Role] = {}
        for kind, meaning, phrase in entries:
            self._lists[kind][phrase] = meaning
        self._listed = {word for entry in entries for word in entry.phrase.split()}
        self._fillers = self._lists["fillers"]
        self._links, self._wrappers = self._lists["links"], self._lists["wrappers"]
        self._things = frozenset(spelling.things)
        self._prefixes = tuple(self._lists["negations.prefixes"])
        self._suffixes = tuple(self._lists["negations.suffixes"])
        for kind, meaning, phrase in entries:
            if kind == "brands":
                self._add_brand(phrase)
            elif kind in Facts._fields or kind in _SPECIAL:
                self._roles[phrase] = kind, meaning
        self._longest: dict[str, int] = {}  # by first word, the words in its longest phrase
        for words in sorted(map(str.split, [*self._roles, *self._lists["units"]]), key=len):
            if len(words) > 1:
                self._longest[words[0]] = len(words)

    def knows(self, word: str) -> bool:
        """Is it a number, a word of the shop's, or a word of the lists?"""
        return word in self.spelling.counts or not word[0].isalpha() or stem(word) in self._listed

    def read(self, text: str) -> Facts:
        """`text` is in normal form."""
        stems = list(map(stem, self.spelling.standard(tokens(text))))
        words: list[str] = []
        numbers: list[tuple[str, str]] = []
        dimensions: list[str] = []
        found: dict[str, set[str]] = defaultdict(set)
        negating, previous, head, linked = False, "", "", False
        for word, kind, meaning in self._parts(stems):
            if kind in _NAMING and not linked and word not in self._wrappers:
                head = word
            elif head and kind != "units" and word in self._links:
                linked = True
            if kind == "numbers":
                if previous == "by":
                    dimensions += [numbers[-1][0], meaning]
                numbers.append((meaning, ""))
                words.append(meaning)
                negating = False  # "no 2 pencil"
            elif kind == "units":
                numbers[-1] = numbers[-1][0], meaning
            elif kind == "negations.before":
                negating = True
            elif kind == "negations.after" and words:
                found["negated"].add(words[-1])
            elif kind not in ("by", "fillers") and not (dimensions and word == "s"):  # "2x4s"
                if negating or kind == "negated":
                    found["negated"].add(meaning or word)
                elif kind in Facts._fields:
                    found[kind].add(meaning)
                words.append(meaning if kind in _RENAMED else word)
                negating = False
            previous = kind
        if numbers:
            letters = {run for run in glued(text) if len(run) <= _LONGEST_CODE}
            found["codes"].update(letters.intersection(words))
        sets = {kind: frozenset(meanings) for kind, meanings in found.items()}
        return Facts(
            tuple(words), head, head in self._things, tuple(numbers), tuple(dimensions), **sets
        )

    def _add_brand(self, phrase: str) -> None:
        """Black & Decker is also "black and decker" and "blackdecker"."""
        words = [word for word in phrase.split() if word not in self._fillers]
        forms = [joint.join(words) for joint in (" ", " and ", "")] if len(words) > 1 else []
        for form in (phrase, *forms):
            self._roles.setdefault(form, ("brands", "".join(words) or phrase))

    def _parts(self, stems: list[str]) -> Iterator[tuple[str, str, str]]:
        """(phrase, kind, meaning) from left to right, taking the longest phrase at each word."""
        at, last = 0, ""
        while at < len(stems):
            word, length = stems[at], 1
            units = self._lists["units"] if last == "numbers" else {}
            for size in range(min(self._longest.get(word, 1), len(stems) - at), 1, -1):
                if (phrase := " ".join(stems[at : at + size])) in self._roles or phrase in units:
                    word, length = phrase, size
                    break
            at += length
            if word in units:
                kind, meaning = "units", units[word]
            elif role := self._roles.get(word):
                kind, meaning = role
            elif is_number(word):
                last = "numbers"
                yield from ((value, last, value) for value in values(word))
                continue
            else:
                kind, meaning = self._unlisted(word, last)
            if kind == "negations.words":
                kind, meaning = "lacking", word.removeprefix("un")
            last = kind
            yield word, kind, meaning

    def _unlisted(self, word: str, last: str) -> Role:
        if last in ("numbers", "units") and word in self._lists["by"]:
            return "by", ""
        if last in ("numbers", "codes") and word in self._lists["editions"]:
            return "codes", word
        if word in self._fillers or not word[0].isalpha():
            return "fillers", ""
        if len(word.rstrip("+#")) == 1 and word.isascii():
            return "contrasts", f"letter:{word}"
        if word.endswith(self._suffixes):
            suffix = next(filter(word.endswith, self._suffixes))
            if len(rest := word.removesuffix(suffix)) > 2:
                return "lacking", rest
        if word.startswith(self._prefixes):
            rest = word.removeprefix(next(filter(word.startswith, self._prefixes)))
            if len(rest) > 3 and rest in self.spelling.counts:
                return "negated", rest
        return "", ""


_SPECIAL = ("negations.before", "negations.after", "negations.words", "negations.exceptions")
_NAMING = ("", "accessories")
_RENAMED = ("sizes", "audiences", "colours", "brands", "negated")  # one thing, however it is spelt
