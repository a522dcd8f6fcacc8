"""Any query's rewrites and products, its attention, and the baseline's answer beside ours."""

from statistics import fmean
from typing import Any

import streamlit as st

from ....models.attest.answers import Answer
from ...workspace import Workspace
from .. import charts, markup
from ..charts import BLUE, GREY, ORANGE, axis
from ..markup import Html

Attention = list[dict[str, Any]]
_MOST_TICKS = 50
_LEAST_SPAN = 0.15  # of the largest weight, so that nearly equal weights look nearly equal


def draw(workspace: Workspace) -> None:
    markup.note("Type any query, known or not, to see which known queries sell the same products.")
    example = _example(workspace, workspace.home.snapshot.served().get("attest"))
    first, second = st.columns([3, 2], gap="large")
    typed = first.text_input("Query", key="q", placeholder=example, bind="query-params")
    other = second.text_input("Compare with", key="other", bind="query-params")
    query = typed.strip() or example
    answers = workspace.rewrite([query, other] if other.strip() else [query])
    if len(answers) == 1:
        _one(workspace, *answers)
    else:
        _two(workspace, *answers)


@st.cache_resource(max_entries=1, show_spinner="Loading the model")
def _example(_workspace: Workspace, model: str | None) -> str:
    examples = _workspace.attest.examples(4)
    return max(examples, key=lambda a: len(a.rewrites)).query if examples else ""


def _one(workspace: Workspace, answer: Answer) -> None:
    explanation = workspace.explain(answer)
    left, right = st.columns([3, 2], gap="large")
    with left:
        _rewrites(answer, explanation["behind"])
    with right:
        _baseline(workspace, answer.query)
    left, right = st.columns([3, 2], gap="large")
    with left:
        _attention(
            "attention", explanation["attention"], workspace.analysis.influence(answer.query)
        )
    with right:
        _products(answer)


def _two(workspace: Workspace, first: Answer, second: Answer) -> None:
    shared = {offer.id for offer in first.products} & {offer.id for offer in second.products}
    rewrites = {r.query for r in first.rewrites} & {r.query for r in second.rewrites}
    markup.finding(f"In common: {len(rewrites)} of the rewrites and {len(shared)} of the products.")
    rows = [st.columns(2, gap="large") for _ in range(4)]
    for side, answer in enumerate((first, second)):
        explanation = workspace.explain(answer)
        with rows[0][side]:
            _rewrites(answer, explanation["behind"])
        with rows[1][side]:
            influence = workspace.analysis.influence(answer.query)
            _attention(f"attention-{side}", explanation["attention"], influence)
        with rows[2][side]:
            _baseline(workspace, answer.query)
        with rows[3][side]:
            _products(answer)


def _rewrites(answer: Answer, behind: dict[str, list[dict[str, Any]]]) -> None:
    markup.section("Rewrites", "Confidence is the chance that the two queries share a product.")
    if not answer.rewrites:
        return markup.notice(f"No rewrite for “{answer.query}”: {answer.abstained}.")
    rows = []
    for rewrite in answer.rewrites:
        names = [markup.shortened(p["title"] or p["id"], 38) for p in behind[rewrite.query][:2]]
        described = markup.with_detail(rewrite.query, " · ".join(names))
        rows.append([described, markup.meter(rewrite.confidence)])
    markup.table(["Rewrite, and the products behind it", "Confidence"], rows)


def _baseline(workspace: Workspace, query: str) -> None:
    markup.section("The baseline's answer", "Trigram Hash, which matches spelling alone.")
    nearest = workspace.analysis.baseline(query)
    markup.table(["Rewrite", "Likeness"], ([text, f"{score:.2f}"] for text, score in nearest))


def _products(answer: Answer) -> None:
    if answer.products:
        markup.section("Products", "What the shopper is likely to be after.")
        rows = (
            [markup.shortened(p.title or p.id, 64), markup.meter(p.score)] for p in answer.products
        )
        markup.table(["Product", "Chance"], list(rows)[:5])


def _attention(key: str, attention: Attention, influence: list[float]) -> None:
    markup.section(
        "Attention",
        "The model reads three letters at a time, and bluer ones get more attention. "
        "Influence also counts how much a trigram's own vector says.",
    )
    known = [part["weight"] for part in attention if part["weight"] is not None]
    if not known:
        return markup.note("The model knows none of this query's trigrams.")
    weights: list[float] = [part["weight"] or 0 for part in attention]
    markup.show("shaded", _shaded(attention, weights))
    positions = list(range(1, len(attention) + 1))
    grams = [charts.literal(part["trigram"].replace(" ", "·")) for part in attention]
    ticks = {"tickvals": positions, "ticktext": grams} if len(grams) <= _MOST_TICKS else {}
    ends = [0.5, len(weights) + 0.5]
    charts.chart(
        key,
        [
            charts.bars(positions, weights, BLUE, name="Attention", hovertext=grams, opacity=0.6),
            charts.dotted_line("Influence", positions, influence, ORANGE, symbol="diamond"),
            charts.line("Equal weights", ends, [fmean(known)] * 2, GREY, "dot"),
        ],
        height=240,
        xaxis=axis("Trigram, in order of position", **ticks),
        yaxis=axis("Weight", tickformat=".0%"),
    )
    if unknown := len(attention) - len(known):
        markup.note(f"Trigrams that the model has never seen get no weight: {unknown} here.")


def _shaded(attention: Attention, weights: list[float]) -> Html:
    """Each character takes the weight of the trigram that it is the middle of."""
    least, most = min(weights), max(weights)
    span = max(most - least, _LEAST_SPAN * most)
    letters = (
        f'<span style="--shade: {0.7 - 0.65 * (most - weight) / span:.0%}">'
        f"{markup.safe(part['trigram'][1])}</span>"
        for part, weight in zip(attention, weights, strict=True)
    )
    return Html("".join(letters))
