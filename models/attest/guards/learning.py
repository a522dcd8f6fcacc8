"""Learning a shop's spelling from its log and titles.

A rare word is a mistake for a common one when the two are spelt nearly alike and lead to the same
products. The products keep "cork" from being taken for "cord", and "for ge" for "forge".
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise

from rapidfuzz.distance import OSA

from .spelling import LONGEST, Spelling
from .tokens import stem
from .usage import Usage

_RARER = 4  # a mistake is at least this many times rarer than its word
_FULL_CATALOGUE = 5_000  # titles; among so many, a word that none has is suspect anyway


def learn_spelling(usage: Usage, listed: Collection[str]) -> Spelling:
    """`listed` are the words of the word lists, which are right by definition."""
    counts = usage.counts
    right = {w for w in counts if usage.in_titles[w] > 1 or stem(w) in listed}
    mistakes = _misspellings(usage, right)
    compounds = {}
    pairs = _split_words(usage)
    joined = [(pair, pair.replace(" ", "")) for pair in sorted(pairs)]
    for (pair, word), shared in zip(joined, usage.share_a_product(joined), strict=True):
        if shared and counts[word] > pairs[pair] and len(word) > 3 and word not in mistakes:
            compounds[pair] = word
        elif word not in right and pairs[pair] >= _RARER * counts[word] and pair[-2] != " ":
            mistakes[word] = pair
    mistakes = {word: mistakes.get(meant, meant) for word, meant in mistakes.items()}
    return Spelling(dict(counts), mistakes, compounds)


def _misspellings(usage: Usage, right: set[str]) -> dict[str, str]:
    suspects = list(_suspects(usage.counts, right))
    mistakes: dict[str, str] = {}
    for (word, meant), shared in zip(suspects, usage.share_a_product(suspects), strict=True):
        if shared:
            mistakes.setdefault(word, meant)
    doubtful = unheard_of(usage)
    for word, meant in suspects:
        if word in doubtful and len(word) > 4 and meant in right and OSA.distance(word, meant) == 1:
            mistakes.setdefault(word, meant)
    return mistakes


def _suspects(counts: Counter[str], right: set[str]) -> Iterator[tuple[str, str]]:
    """(rare word, common word spelt nearly like it), the nearest and commonest first."""
    by_key: dict[str, list[str]] = defaultdict(list)
    for word, count in counts.items():
        if count > 1 and 3 <= len(word) <= LONGEST:
            for key in _keys(word):
                by_key[key].append(word)
    for word, count in counts.items():
        if word in right or not 4 <= len(word) <= LONGEST:
            continue
        near = {other for key in _keys(word) for other in by_key.get(key, ())}
        ranked = sorted(
            (OSA.distance(word, other), -counts[other], other)
            for other in near
            if counts[other] >= count * (2 if _is_plain_slip(word, other) else _RARER)
        )
        if all(stem(other) != stem(word) for *_, other in ranked):
            allowed = 1 if len(word) < 5 else 2 if len(word) < 9 else 3
            yield from ((word, other) for slips, _, other in ranked[:4] if slips <= allowed)


def _is_plain_slip(word: str, other: str) -> bool:
    """Long words that begin alike are seldom one slip apart by chance."""
    return len(word) > 6 and word[0] == other[0] and OSA.distance(word, other) == 1


def _keys(word: str) -> set[str]:
    """Words that are spelt alike share a key: themselves less a letter, or their consonants."""
    consonants = "".join(dict.fromkeys(letter for letter in word if letter not in "aeiouy"))
    return {word, f" {consonants}", *(word[:i] + word[i + 1 :] for i in range(len(word)))}


def _split_words(usage: Usage) -> Counter[str]:
    """Neighbouring words that also occur as one word, with how often they stand apart."""
    pairs: Counter[str] = Counter()
    for words, weight in usage.texts():
        for first, second in pairwise(words):
            if first + second in usage.counts and first.isascii():
                pairs[f"{first} {second}"] += weight
    return pairs


def unheard_of(usage: Usage) -> set[str]:
    """Words that a full catalogue lacks and hardly anyone types. Most are mistakes."""
    if sum(map(bool, usage.titles)) < _FULL_CATALOGUE:
        return set()
    in_titles = set(map(stem, usage.in_titles))
    return {
        w for w, n in usage.counts.items() if n <= 2 and len(w) > 2 and stem(w) not in in_titles
    }
