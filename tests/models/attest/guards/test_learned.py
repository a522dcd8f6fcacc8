"""What the guards learn from a shop's own log and titles."""

import pytest

from nearkin.graph.searches import Pair, Product, SearchGraph
from nearkin.models.attest.guards.mending import mend, mend_from
from nearkin.models.attest.guards.personal import looks_personal
from nearkin.models.attest.guards.shop import MISSPELT, Guards

TITLES = {
    "drill": "Ryobi Cordless Drill",
    "saw": "Makita Circular Saw",
    "plain": "Cordless Saw",
    "cord": "Ryobi Extension Cord for Cordless Tools",
    "cork": "Hands Cork Tile, Hand Made, Hand Cut",
    "shelf": "Sauder Bookcase",
}
LOG = {
    "drill": ["ryobi drill", "drill", "drill set", "cordless drill", "dril"],
    "saw": ["circular saw", "makita saw", "circularsaw", "new circular saw", "big circular saw"],
    "plain": ["cordless saw"],
    "cord": ["cord", "long cord", "power cord", "extension cord"],
    "cork": ["cork"],
    "shelf": ["bookcase", "oak bookcase", "book case"],
}


@pytest.fixture(scope="module")
def guards(tmp_path_factory):
    pairs = [Pair(query, product, 1) for product, queries in LOG.items() for query in queries]
    graph = SearchGraph.from_pairs(pairs, [Product(*each) for each in TITLES.items()])
    Guards.learn(graph).save(folder := tmp_path_factory.mktemp("guards"))
    return Guards.load(folder)


def test_brands_are_the_words_that_open_titles_and_little_else(guards):
    brands = {entry.phrase for entry in guards.entries if entry.kind == "brands"}
    assert brands == {"ryobi", "makita", "sauder"}


def test_a_mistake_needs_shared_products(guards):
    assert guards.spelling.mistakes == {"dril": "drill", "circularsaw": "circular saw"}


def test_a_split_compound_is_not_an_accessory(guards):
    assert guards.reader.read("book case") == guards.reader.read("bookcase")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("roybi drill", "ryobi drill"),
        ("makitta 18v", "makita 18v"),
        ("circular sw", "circular saw"),
        ("cordlessdrill", "cordless drill"),
        ("womens drill", "womens drill"),
        ("sqw", "sqw"),
        ("sav10 drill", "sav10 drill"),
    ],
)
def test_unknown_words_are_mended_where_that_is_safe(guards, typed, meant):
    assert mend(typed, guards.reader, {"circular saw"}.__contains__).text == meant


def test_two_slips_need_a_neighbour_that_has_the_word(guards):
    mended = mend("xtenshion cord", guards.reader, lambda _: False)
    assert mend_from(mended, ["long cord"]) == ("xtenshion cord", ["xtenshion"])
    assert mend_from(mended, ["extension cord"]) == ("extension cord", [])


def test_personal_numbers_are_told_from_sizes_and_models():
    personal = """555-123-4567; (555) 123 4567; 555.123.4567; 5551234567; +44 20 7946 0958;
        555-0123; 06 12 34 56 78; 030 1234567; 4111 1111 1111 1111; 3782-822463-10005;
        112-1234567-1234567; order #48213; where is order no. wd12345; #1002345;
        1z999aa10123456784; 078-05-1120;
        jo@example.com; 4111 2016 2017 1111; 555 800 1200"""
    plain = """iphone 15 case; 12 x 24 x 36; 10000 btu; 3/4 x 1/2 x 3/8; 2398896; model 51227;
        20x25x1 filter; 225/65r17; 2010-2015 ford f-150; 0.5 x 1.25 x 96; order 2 pizzas; 2@3.50;
        1920 1080 monitor; 0.25 0.50 0.75; wipers 2016 2017 2018; 10000-12000 btu; 500-1000 piece"""
    assert [text for text in personal.split(";") if not looks_personal(text.strip())] == []
    assert [text for text in plain.split(";") if looks_personal(text.strip())] == []


def test_kinds_of_goods_stand_in_for_each_other_only_where_shoppers_agree():
    kinds = {"mower": "m", "tractor": "m", "curtains": "c", "rods": "r", "chairs": "s"}
    log = [Pair(f"{w} {kind}", id, 1) for kind, id in kinds.items() for w in ("new", "lawn", "top")]
    guards = Guards.learn(SearchGraph.from_pairs(log))
    expected = {
        ("lawn mower", "lawn tractor"): None,
        ("lawn mower", "lawn chairs"): "product",
        ("21 in mower", "21 in lawnboy"): "product",
        ("20v mower", "20v grass eater"): None,
        ("mower", "lawnboy"): None,
        ("curtains", "curtain rod"): "product",
        ("curtain rod", "lace curtains"): "product",
        ("curtain rod", "rods for curtains"): None,
    }
    assert {pair: guards.objection(*pair) for pair in expected} == expected


def test_a_mistake_that_the_log_has_seen_is_mended_too(guards):
    known = {"dril", "cordless drill"}.__contains__
    assert mend("cordles dril", guards.reader, known).text == "cordless drill"
    assert mend("big dril", guards.reader, known).text == "big drill"
    assert mend("dril", guards.reader, known).text == "dril"


def test_lite_is_light_only_where_that_makes_a_known_query():
    queries = ["vanity lights", "wall light", "light bulb", "9 lite door", "whight door", "white"]
    reader = Guards.learn(SearchGraph.from_pairs([Pair(q, q, 1) for q in queries])).reader
    typed = ["vanity lite", "lite door", "white door"]
    mended = [mend(text, reader, queries.__contains__).text for text in typed]
    assert mended == ["vanity lights", "lite door", "white door"]


def test_a_campaigns_tag_is_no_rewrite():
    queries = ["drill", "summer_sale_drills"]
    flags = Guards.learn(SearchGraph.from_pairs([Pair(query, "1", 1) for query in queries])).flags
    assert flags.tolist() == [0, MISSPELT]
