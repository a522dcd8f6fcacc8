"""A shop's brands: from its catalogue's brand column, or else from how its titles begin."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .usage import Usage, incidence
from .wordlists import Entry, phrase

_NO_BRAND = {"", "unbranded", "generic", "none", "n a", "na", "unknown", "other", "no brand"}
_OPENS = 0.6  # a brand opens at least this share of the titles that hold it,
_LEADS = 0.5  # and this share of the queries that hold it lead to such a title
_PAIR_TITLES = 5  # fewer titles cannot show that two words belong together


def find_brands(usage: Usage, listed: Sequence[Entry]) -> list[Entry]:
    named = {phrase(brand) for brand in {each.brand for each in usage.graph.products} if brand}
    if not (brands := named - _NO_BRAND):
        brands = _from_titles(usage, {entry.phrase for entry in listed})
    brands -= {entry.phrase for entry in listed if entry.kind == "not_brands"}
    return [Entry("brands", brand, brand) for brand in sorted(brands)]


def _from_titles(usage: Usage, common: set[str]) -> set[str]:
    """A first word, or else the first two: "ryobi", but "home decorators"."""
    firsts = [title[0] if title and title[0].isalpha() else "" for title in usage.titles]
    firsts = ["" if len(word) < 2 else word for word in firsts]
    words = {
        word
        for word in _brand_like(usage, firsts, 1)
        # Brands are matched by stem, so "Hands" would make one of "hand".
        if phrase(word) not in common and usage.in_titles[phrase(word)] <= usage.in_titles[word]
    }
    pairs = [
        " ".join(title[:2]) if first and first not in words and len(title) > 1 else ""
        for first, title in zip(firsts, usage.titles, strict=True)
    ]
    pairs = [pair if pair.replace(" ", "").isalpha() else "" for pair in pairs]
    return set(map(phrase, words | _brand_like(usage, pairs, _PAIR_TITLES)))


def _brand_like(usage: Usage, openings: list[str], least: int) -> set[str]:
    """Of each product's opening term ("" for none), those that behave as brands do."""
    counts = Counter(filter(None, openings))
    terms = [term for term, count in counts.items() if count >= least]
    if not terms:
        return set()
    number = {term: i for i, term in enumerate(terms)}
    opens = incidence([[term] for term in openings], number)  # products x terms
    asks = incidence(usage.queries, number)  # queries x terms
    titled = usage.graph.counts @ np.array([bool(title) for title in usage.titles]) > 0
    leading = asks.multiply(usage.graph.counts @ opens > 0).sum(axis=0)
    is_brand = opens.sum(axis=0) >= _OPENS * incidence(usage.titles, number).sum(axis=0)
    is_brand &= leading >= _LEADS * (titled.astype(float) @ asks)
    return {term for term, passes in zip(terms, is_brand, strict=True) if passes}
