"""The cookbook's statements, editable, with their results as a table."""

import json
from itertools import islice
from typing import Any

import streamlit as st

from ....graph.errors import NearkinError
from ....graph.store.cookbook import recipes
from ...workspace import Workspace
from .. import markup

SECONDS, ROWS, LONGEST_CELL = 5, 500, 300


def draw(workspace: Workspace) -> None:
    markup.note(
        f"Ask the graph directly. A statement here may only read, for up to {SECONDS} seconds. "
        "Its answers have not been through the guards or review."
    )
    workspace.home.require_database()
    workspace.home.database(start=False)
    cookbook = recipes()
    names = sorted(cookbook, key=lambda name: name != "query_products")
    recipe = cookbook[st.selectbox("Start from", names, format_func=lambda n: cookbook[n].title)]
    with st.form("cypher", border=False):
        with st.container(key="statement"):
            statement = st.text_area("Statement", recipe.statement, height="content")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            parameters = st.text_input("Parameters, as JSON", json.dumps(recipe.parameters))
            wanted = st.form_submit_button("Run", type="primary", icon=":material/play_arrow:")
    if wanted:
        rows = workspace.cypher(statement, _parsed(parameters), SECONDS)
        _results(list(islice(rows, ROWS + 1)))


def _parsed(text: str) -> dict[str, Any]:
    try:
        parameters = json.loads(text.strip() or "{}")
    except ValueError:
        parameters = None
    if not isinstance(parameters, dict):
        raise NearkinError('The parameters are not a JSON object. Write them as {"top": 5}.')
    return parameters


def _results(rows: list[dict[str, Any]]) -> None:
    if not rows:
        return markup.finding("No rows.")
    cut = f"The first {ROWS} rows. `nearkin cypher` prints them all."
    markup.note(cut if len(rows) > ROWS else f"Rows: {len(rows):,}.")
    headers, cells = list(rows[0]), [list(map(_plain, row.values())) for row in rows[:ROWS]]
    markup.table(headers, ([_brief(cell) for cell in row] for row in cells))
    markup.download(headers, cells, "rows.csv")


def _plain(value: Any) -> object:
    is_nested = isinstance(value, list | tuple | dict)
    return json.dumps(value, ensure_ascii=False, default=str) if is_nested else value


def _brief(cell: object) -> object:
    if isinstance(cell, float):
        return f"{cell:.6g}"
    return markup.shortened(cell, LONGEST_CELL) if isinstance(cell, str) else cell
