"""Neighborhood, Documents, Map and Cypher, in a browser."""

import csv
import io

import pytest
from playwright.sync_api import expect

from .visitor import MARKUP


def _middle(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_click_moves_the_neighborhood(visitor):
    visitor.open("Neighborhood")  # it starts at the busiest query
    chart = visitor.chart("network")
    expect(chart).to_contain_text(MARKUP[:30])
    visitor.sees("The nearest by the model")
    assert visitor.table("Count") == [[f"{MARKUP}\nodd", "90"]]
    assert {text for text, _ in visitor.table("Cosine")[:2]} == {"<b>x</b> $x$ %{y}", "=x+x"}
    assert {"Learned", "Observed (thicker is more)"} < visitor.curves("network").keys()

    product = _middle(chart.locator(".trace").last.locator(".point").first)
    visitor.page.mouse.move(*product, steps=3)
    expect(chart.locator(".hovertext")).to_have_text(MARKUP)
    visitor.page.mouse.click(*product)
    expect(visitor.main.get_by_label("Find")).to_have_value("odd")
    visitor.sees("=x+x")
    assert [count for _, count in visitor.table("Count")] == ["90", "80", "1"]


def test_a_hub_says_that_it_is_capped(visitor):
    visitor.open("Neighborhood")
    visitor.click("Product")
    visitor.type("Find", "gnome")
    visitor.sees("“gnome” has 40 edges; it is capped at its 12 strongest")


def test_a_documents_neighborhood_grows_by_hops(visitor, shop):
    near, far = (shop.maps.neighborhood("Document", "mast-3", hops) for hops in (1, 3))
    assert len(far.hops) > len(near.hops)
    visitor.page.goto(f"{visitor.url}/neighborhood?kind=Document&around=mast-3&hops=3")
    visitor.sees("harbour anchor", f"{len(far.hops)} nodes and")


def test_a_document_has_a_code_and_neighbours(visitor, shop):
    similar = shop.similar(id="planet-0", order="distance")
    visitor.open("Documents")
    visitor.type("Find", "planet-0")
    expect(visitor.main.locator(".nk-headline")).to_contain_text(MARKUP)
    visitor.sees(similar.query.code, "At growing distances")
    assert [row[:3] for row in visitor.table("Distance")] == [
        [str(other.distance), other.title, MARKUP] for other in similar.neighbors
    ]
    expect(visitor.main.locator(".large .on")).to_have_count(
        int(similar.query.code, 16).bit_count()
    )
    furthest = shop.documents.cases(id="planet-0").neighbors[-1].distance
    expect(visitor.main.locator("tr").last.locator(".differs")).to_have_count(furthest)

    visitor.click("Paste")
    visitor.main.get_by_label("Text").fill("knead the dough with flour and yeast")
    visitor.main.get_by_label("Text").press("Control+Enter")
    expect(visitor.main.locator("tbody tr").first).to_contain_text("baking")


def test_the_documents_quality_and_bits(visitor, shop):
    visitor.open("Documents")
    visitor.click("Quality")
    visitor.sees("No figures yet. Run nearkin evaluate snuh")
    figures = shop.documents.evaluate([16], ["default", "lsh"], trees=True)
    visitor.click("Bits")
    assert visitor.table("Words that set")[0][1] == ", ".join(shop.documents.bit_words(6)[0].on)
    expect(visitor.chart("balance").locator(".bars .point")).to_have_count(16)
    visitor.click("Quality")
    assert visitor.curves("by-length") == {m["label"]: [m["score"]] for m in figures["methods"]}
    assert visitor.curves("by-trees")[""] == [row["score"] for row in figures["trees"]]


def test_the_map_is_searched_selected_and_downloaded(visitor, shop):
    visitor.open("Map")
    visitor.sees(f"All {shop.status()['queries']:,} queries")
    chart = visitor.chart("map")
    expect(chart.locator(".annotation")).to_have_count(len(shop.maps.map("queries").clusters))
    assert chart.evaluate("chart => chart._fullData[0].type") == "scattergl"
    box, mouse = chart.bounding_box(), visitor.page.mouse
    mouse.move(box["x"] + 5, box["y"] + 40)
    mouse.down()
    mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 5, steps=3)
    mouse.up()
    visitor.sees("Selected: ")
    chosen = {row["query"] for row in csv.DictReader(io.StringIO(visitor.download("Download CSV")))}
    points = shop.maps.map("queries").points
    assert min(points, key=lambda point: point.x).text in chosen
    assert max(points, key=lambda point: point.x).text not in chosen

    visitor.type("Search", "=X")
    expect(visitor.main.locator("h3")).to_have_text("Selected: 1")
    visitor.wait()
    assert visitor.download("Download CSV").splitlines()[1].startswith("'=x+x,")


def test_the_map_of_documents_is_coloured_by_label(visitor):
    visitor.open("Map")
    visitor.click("Documents")
    expect(visitor.chart("map").locator(".legendtext")).to_have_text([MARKUP, "baking", "sailing"])


def _run(visitor, statement):
    visitor.main.get_by_label("Statement").fill(statement)
    visitor.click("Run")


def test_a_cookbook_statement_runs_with_edited_parameters(visitor):
    visitor.open("Cypher")
    visitor.type("Parameters, as JSON", '{"query": "=x+x", "top": 5}')
    visitor.sees("Rows: 1.")
    assert visitor.table("title") == [["odd", MARKUP, "1"]]
    _run(visitor, "UNWIND range(1, 100000) AS `<b>x</b>` RETURN `<b>x</b>`")
    visitor.sees("The first 500 rows", "<b>x</b>")


@pytest.mark.parametrize(
    ("statement", "refusal"),
    [
        ("MATCH (n) DETACH DELETE n", "would write"),
        ("LOAD CSV FROM 'file:///none.csv' AS row RETURN row", "LoadCSV is not allowed"),
        ("UNWIND range(1, 10^6) AS", "Neo4j refused the statement"),
        (
            "MATCH (a), (b), (c), (d) RETURN sum(a.count + b.count + c.count + d.count)",
            "ran out of time",
        ),
    ],
)
def test_a_statement_can_only_read_and_not_for_long(visitor, shop, statement, refusal):
    before = shop.status()["queries"]
    visitor.open("Cypher")
    _run(visitor, statement)
    visitor.sees(refusal)
    assert shop.status()["queries"] == before
