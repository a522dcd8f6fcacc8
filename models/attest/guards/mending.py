"""Reading a query that holds words which the shop has never seen."""

import re
from collections.abc import Callable, Iterable
from itertools import filterfalse
from typing import NamedTuple

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from .reader import Reader
from .spelling import Spelling
from .tokens import glued, tokens

_MOST_UNKNOWN = 6  # words; a text with more is no query for this shop
_SURE_LENGTH = 5  # a shorter word is one slip from too many others
_SURE_COUNT = 3
_SMALL_SHOP = 2_000  # words; among so few, one slip is no coincidence
_ALIKE = 0.75  # 1 - slips / letters
_AS_IT_SOUNDS = re.compile(r"\b[a-z]+ite\b")


class Mended(NamedTuple):
    text: str
    unknown: list[str]  # the words that are still not known


def mend(text: str, reader: Reader, is_query: Callable[[str], bool]) -> Mended:
    """The text as it was probably meant. A known query is left as it is."""
    if is_query(text):
        return Mended(text, [])
    text, unknown = _mend_unknown(text, reader, is_query)
    return Mended(_mend_known(text, reader.spelling, is_query), unknown)


def _mend_known(text: str, spelling: Spelling, is_query: Callable[[str], bool]) -> str:
    """Words that the shop has seen can be wrong too: its shoppers' usual mistakes, and "lite"."""
    plain = " ".join(spelling.mistakes.get(word, word) for word in text.split())
    if plain != text and (is_query(plain) or not is_query(text)):
        text = plain
    for word in _AS_IT_SOUNDS.findall(text):
        spelt = word.removesuffix("te") + "ght"
        if spelling.counts.get(spelt, 0) > spelling.counts.get(word, 0) and not is_query(text):
            respelt = _replaced(text, word, spelt)
            text = next(filter(is_query, (respelt, respelt + "s")), text)
    return text


def _mend_unknown(text: str, reader: Reader, is_query: Callable[[str], bool]) -> Mended:
    """Put a known word for each unknown one that is a slip away; first, one that makes a query."""
    words = tokens(text)
    unknown = list(filterfalse(reader.knows, words))
    if not unknown or len(unknown) > _MOST_UNKNOWN:
        return Mended(text, unknown)
    codes = {run for run in glued(text) if len(run) < 4}
    left = []
    for word in unknown:
        if word in codes or len(word) < (2 if len(words) > 1 else 3):
            left.append(word)
            continue
        guesses = reader.spelling.guesses(word)
        whole = filter(is_query, (_replaced(text, word, guess) for guess in guesses))
        sure = (_replaced(text, word, g) for g in guesses if _is_sure(word, g, len(words), reader))
        if mended := next(whole, None) or next(sure, None):
            text = mended
        else:
            left.append(word)
    return Mended(text, left)


def mend_from(mended: Mended, neighbors: Iterable[str]) -> Mended:
    """Words two or three slips away are trusted only if the query's nearest neighbours use them."""
    text, left = mended.text, []
    words = [word for neighbor in neighbors for word in tokens(neighbor)]
    for word in mended.unknown:
        found = extractOne(word, words, scorer=OSA.normalized_similarity, score_cutoff=_ALIKE)
        if found and len(word) >= _SURE_LENGTH:
            text = _replaced(text, word, found[0])
        else:
            left.append(word)
    return Mended(text, left)


def _is_sure(word: str, guess: str, words: int, reader: Reader) -> bool:
    """Is this guess worth making, although it yields no known query?"""
    counts = reader.spelling.counts
    long_enough = len(word) >= _SURE_LENGTH - (words > 1)
    parts = guess.split()
    if len(parts) > 1:
        return all(len(part) > 2 and counts[part] >= _SURE_COUNT for part in parts)
    return long_enough and (counts[guess] >= _SURE_COUNT or len(counts) < _SMALL_SHOP)


def _replaced(text: str, word: str, guess: str) -> str:
    """The word may be part of a longer one in the text, and may have lost an apostrophe."""
    if f" {word} " in (line := f" {text} "):
        return line.replace(f" {word} ", f" {guess} ")[1:-1]
    if "'" in text and word not in text:
        text = text.replace("'", "")
    return re.sub(rf"(?<![^\W\d_]){re.escape(word)}(?![^\W\d_])", guess, text)
