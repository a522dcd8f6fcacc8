"""Query embeddings or document codes in two dimensions."""

from collections import Counter, defaultdict
from statistics import median
from typing import Any

import numpy as np
import streamlit as st

from ...workflows.maps import FOUND, Map, Point
from ...workspace import Workspace
from .. import charts, markup
from ..charts import GREY, HIDDEN, PALETTE, SYMBOLS, Trace

_MOST_LABELS, _ROWS_SHOWN = 21, 200
_OTHER = "Other"


def draw(workspace: Workspace) -> None:
    markup.note("Points that the model finds alike lie together. Drag across some to list them.")
    served = workspace.home.snapshot.served()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        subject = st.segmented_control(
            "Map of",
            ["queries", "documents"],
            default="documents" if "attest" not in served and "snuh" in served else "queries",
            required=True,
            format_func=str.title,
            key="of",
            bind="query-params",
        )
        text = st.text_input("Search", key="search", placeholder="a word", bind="query-params")
        controls = st.container(width="content")
    with st.spinner("Drawing the map, once for each model"):
        drawn = workspace.maps.map("queries" if subject == "queries" else "documents")
    way = "Cluster"
    if any(point.label for point in drawn.points):
        way = controls.segmented_control(
            "Colour by", ["Label", way], default="Label", required=True
        )
    found = drawn.find(text) if text.strip() else []
    groups = _by_label(drawn) if way == "Label" else _by_cluster(drawn)
    chosen = _chart(drawn, groups, found, f"map-{hash((subject, way, text))}", way == "Label")
    markup.finding(_account(drawn, subject, text.strip(), len(found)))
    if chosen or found:
        _selection(drawn, chosen or found, subject == "documents")


def _by_cluster(drawn: Map) -> list[tuple[str, list[Point]]]:
    members = [[] for _ in drawn.clusters]
    for point in drawn.points:
        members[point.cluster].append(point)
    return list(zip(drawn.clusters, members, strict=True))


def _by_label(drawn: Map) -> list[tuple[str, list[Point]]]:
    common = dict(Counter(p.label for p in drawn.points if p.label).most_common(_MOST_LABELS))
    members = defaultdict(list)
    for point in drawn.points:
        members[point.label if point.label in common else _OTHER].append(point)
    return sorted(members.items())


def _chart(
    drawn: Map, groups: list[tuple[str, list[Point]]], found: list[Point], key: str, legend: bool
) -> list[Point]:
    """Returns the points that the user has selected."""
    size = 4 if len(drawn.points) > 3_000 else 6
    traces = [
        _cloud(
            name,
            points,
            color=GREY if found or name == _OTHER else PALETTE[n % len(PALETTE)],
            symbol=SYMBOLS[n // len(PALETTE)] if legend else "circle",
            size=size + legend,
            opacity=0.25 if found else 0.7,
        )
        for n, (name, points) in enumerate(groups)
    ]
    figure = charts.figure(
        [*traces, _cloud("Found", found, color=charts.BLUE, size=9)],
        xaxis=HIDDEN,
        yaxis=HIDDEN,
        dragmode="select",
        showlegend=legend and not found,
        legend={"orientation": "v", "itemsizing": "constant"},
        annotations=[] if legend else [_name(name, points) for name, points in groups],
    )
    event = st.plotly_chart(
        figure,
        height=560,
        key=key,
        on_select="rerun",
        config={"displaylogo": False, "displayModeBar": True},
    )
    curves = [*(points for _, points in groups), found]
    picked = (curves[p["curve_number"]][p["point_index"]] for p in event["selection"]["points"])
    return list(dict.fromkeys(picked))


def _cloud(name: str, points: list[Point], **marker: Any) -> Trace:
    return {
        "type": "scattergl",
        "mode": "markers",
        "name": charts.literal(name),
        "x": np.array([point.x for point in points], np.float32),
        "y": np.array([point.y for point in points], np.float32),
        "hovertext": np.array([charts.literal(markup.shortened(p.text, 80)) for p in points], "O"),
        "hoverinfo": "text",
        "marker": marker,
    }


def _name(name: str, points: list[Point]) -> dict[str, Any]:
    return {
        "x": median(point.x for point in points),
        "y": median(point.y for point in points),
        "text": charts.literal(name),
        "showarrow": False,
        "font": {"size": 12, "color": "#ffffff"},
        "bgcolor": "rgba(27, 36, 48, 0.78)",
        "borderpad": 2,
    }


def _account(drawn: Map, subject: str, text: str, found: int) -> str:
    shown = len(drawn.points)
    account = "All" if shown == drawn.total else f"A random sample of {shown:,} of the"
    account += f" {drawn.total:,} {subject}, in {len(drawn.clusters)} clusters."
    if text:
        account += f" Holding “{text}”: {found:,}{' or more' if found == FOUND else ''}."
    return account


def _selection(drawn: Map, points: list[Point], are_documents: bool) -> None:
    markup.section(f"Selected: {len(points):,}")
    if are_documents:
        headers = ["Id", "Title", "Label", "Cluster"]
        rows = [[p.key, p.text, p.label, drawn.clusters[p.cluster]] for p in points]
    else:
        headers, rows = ["Query", "Cluster"], [[p.text, drawn.clusters[p.cluster]] for p in points]
    markup.download([header.lower() for header in headers], rows, "selection.csv")
    markup.table(headers, rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        markup.note(f"These are the first {_ROWS_SHOWN}. The file holds them all.")
