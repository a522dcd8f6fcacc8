"""What is loaded, the state of the models, and how the query model does against its baselines."""

from datetime import datetime
from itertools import accumulate
from typing import Any

import streamlit as st

from ...workspace import Workspace
from .. import charts, jobs, markup
from ..charts import BLUE, GREY, axis
from . import upload

_COUNTS = {
    "queries": "Queries",
    "products": "Products",
    "edges": "Query-product pairs",
    "events": "Events",
    "documents": "Documents",
}
_MEASURES = {"f1": "F1", "precision": "Precision", "recall": "Recall"}


def draw(workspace: Workspace) -> None:
    markup.note("What this workspace holds, and how well its models do.")
    with st.container():
        jobs.report()
    status = workspace.status(start=False)
    if status["database"] == "stopped":
        markup.notice(
            f"Neo4j is not running. Run `{workspace.home.command('db start')}`. "
            "Rewrite, Attention and BLUE, Documents and Map work without it."
        )
    elif not any(status[name] for name in _COUNTS):
        return _welcome(workspace)
    else:
        for column, (name, label) in zip(st.columns(len(_COUNTS)), _COUNTS.items(), strict=True):
            column.metric(label, f"{status[name]:,}", border=True)
    if status["queries"] or status["models"]["attest"]:
        left, right = st.columns(2, gap="large")
        with left:
            _evaluation(workspace)
        with right:
            if status["queries"]:
                _long_tail(workspace.searches.long_tail())
    left, right = st.columns(2, gap="large")
    with left:
        _models(workspace, status)
    with right:
        if status["sources"]:
            _sources(status["sources"])
    with st.expander("Add data", icon=":material/upload:"):
        upload.draw(workspace)


def _welcome(workspace: Workspace) -> None:
    markup.section(
        "This workspace is empty",
        "Upload a search log below: a table with a query and a product in each row. Or run "
        f"`{workspace.home.command('run searches.csv')}`, or `nearkin demo` for a sample shop.",
    )
    with st.container(border=True):
        upload.draw(workspace)


def _evaluation(workspace: Workspace) -> None:
    markup.section("Against the baselines")
    if not (figures := workspace.attest.evaluation()):
        return markup.notice(f"No figures yet. Run `{workspace.home.command('evaluate attest')}`.")
    markup.note(
        f"Five rewrites each for {figures['held_out_queries']:,} queries that no method had seen, "
        f"on {_when(figures['evaluated'])}. With “vote”, a baseline also uses the graph."
        + "".join(f" With --{name.replace('_', '-')}." for name in figures["options"])
    )
    measure = st.segmented_control(
        "Measure",
        list(_MEASURES),
        default="f1",
        required=True,
        format_func=_MEASURES.__getitem__,
        label_visibility="collapsed",
    )
    methods = sorted(figures["methods"], key=lambda method: method[measure]["value"])
    scores, labels = [method[measure] for method in methods], [m["label"] for m in methods]
    values = [score["value"] for score in scores]
    colors = [BLUE if method["name"] == "nearkin" else GREY for method in methods]
    intervals = {
        "array": [score["high"] - score["value"] for score in scores],
        "arrayminus": [score["value"] - score["low"] for score in scores],
        "color": charts.ORANGE,
    }
    written = [
        {"x": s["high"], "y": label, "text": f" {s['value']:.1f}", "xanchor": "left"}
        for s, label in zip(scores, labels, strict=True)
    ]
    charts.chart(
        "evaluation",
        [charts.bars(values, labels, colors, orientation="h", error_x=intervals)],
        height=max(70 + 30 * len(methods), 245),
        xaxis=axis("% of the best reachable, with 95% intervals"),
        annotations=[each | {"showarrow": False, "xshift": 3} for each in written],
    )
    by_label = dict(zip(labels, values, strict=True))
    if by_label.get("Trigram Hash") and "nearkin" in by_label:
        markup.finding(
            f"nearkin scores {by_label['nearkin'] / by_label['Trigram Hash']:.2f} times as much "
            "as Trigram Hash, which matches spelling alone."
        )


def _long_tail(tail: list[tuple[int, int]]) -> None:
    markup.section(
        "The long tail",
        "How many events, such as clicks and purchases, each query has. Rewrites help the rare "
        "queries, which have little history of their own.",
    )
    counts, sizes = zip(*tail, strict=True)
    steps = charts.line("", [1, *accumulate(sizes)], [counts[0], *counts], BLUE)
    steps["line"]["shape"] = "vh"
    decades = {"type": "log", "dtick": 1}
    charts.chart(
        "tail",
        [steps | {"fill": "tozeroy", "fillcolor": "rgba(43, 135, 209, 0.15)"}],
        xaxis=axis("Queries, busiest first", **decades),
        yaxis=axis("Events", **decades),
    )
    markup.finding(
        f"{sizes[-1] / sum(sizes):.0%} of the queries have a count of {counts[-1]:,}; "
        f"the busiest has {counts[0]:,}."
    )


def _models(workspace: Workspace, status: dict[str, Any]) -> None:
    markup.section("Models")
    attest = workspace.attest
    kinds = {
        "attest": (
            "Query model",
            status["queries"],
            lambda: attest.evaluate_and_train(attest.last_training()),
        ),
        "snuh": ("Document model", status["documents"], workspace.documents.train_again),
    }
    models = status["models"]
    markup.table(
        ["Model", "Trained", "State"],
        (
            [name, models[kind] and _when(models[kind]["trained"]), _state(models[kind])]
            for kind, (name, _, _) in kinds.items()
        ),
    )
    with st.container(horizontal=True):
        for kind, (name, has_data, train) in kinds.items():
            if has_data and (not models[kind] or models[kind]["stale"]):
                jobs.button(f"Train the {name.lower()}", f"Training the {name.lower()}", train)


def _state(model: dict[str, Any] | None) -> str:
    if model is None:
        return "Not trained"
    if model["trained"] is None:
        return "Its files cannot be read"
    if model["stale"] is None:
        return "Serving"
    if model["stale"]:
        return "Older than the data"
    return "Up to date" if model["published"] else "Not fully published to the graph"


def _sources(sources: list[dict[str, Any]]) -> None:
    markup.section("Logs")
    markup.table(
        ["File", "Added", "Pairs", "Events"],
        (
            [
                markup.with_detail(log["name"], log["state"] != "complete" and log["state"]),
                _when(log["added"]),
                log["pairs"],
                log["events"],
            ]
            for log in sources
        ),
    )


def _when(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment):%d %b %Y, %H:%M %Z}" if moment else "unknown"
