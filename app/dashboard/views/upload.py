"""A file from the browser: see how it is read, correct that, and run the job on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ....ingest.options import Reading
from ....ingest.report import Report
from ...workspace import Workspace
from .. import jobs, markup


class _Kind(NamedTuple):
    columns: tuple[str, ...]  # that a user can name
    action: str
    preview: Callable[[Workspace, Path, Reading], Report]
    load: Callable[[Workspace, Path, Reading], object]


def _load_documents(workspace: Workspace, path: Path, reading: Reading) -> None:
    workspace.documents.ingest(path, reading=reading)
    if not workspace.documents.summary():  # training again would change the codes in use
        workspace.documents.train()


_KINDS = {
    "Search log": _Kind(
        ("query", "product", "count"),
        "Load, train and evaluate",
        lambda w, path, reading: w.searches.ingest(path, reading=reading, dry_run=True)[0],
        lambda w, path, reading: w.run(path, reading=reading, training=w.attest.last_training()),
    ),
    "Catalogue": _Kind(
        ("product", "title", "brand"),
        "Load",
        lambda w, path, reading: w.searches.ingest_products(path, reading=reading, dry_run=True),
        lambda w, path, reading: w.searches.ingest_products(path, reading=reading),
    ),
    "Documents": _Kind(
        ("id", "title", "text"),
        "Load, and train if there is no model",
        lambda w, path, reading: w.documents.ingest(path, reading=reading, dry_run=True),
        _load_documents,
    ),
}


def draw(workspace: Workspace) -> None:
    name = st.segmented_control("The file holds", list(_KINDS), default="Search log", required=True)
    kind = _KINDS[name]
    file = st.file_uploader("CSV, TSV, Excel, JSON or Parquet, compressed or not")
    if file is None:
        return
    named = {
        f"{role}_column": place.text_input(f"{role.title()} column", placeholder="as found") or None
        for role, place in zip(kind.columns, st.columns(len(kind.columns)), strict=True)
    }
    reading = Reading(**named)  # pyright: ignore[reportArgumentType]
    with markup.explained():
        _account(_preview(workspace, file, file.file_id, name, reading))
        work = partial(_load, workspace, file, kind, reading)
        jobs.button(kind.action, f"Loading {file.name}", work, primary=True)


@st.cache_resource(max_entries=1, show_spinner="Reading the file")
def _preview(
    _workspace: Workspace, _file: UploadedFile, file_id: str, kind: str, reading: Reading
) -> Report:
    with _saved(_file) as path:
        return _KINDS[kind].preview(_workspace, path, reading)


def _account(report: Report) -> None:
    summary, *details = report.lines()
    markup.finding(summary)
    markup.table([what.title() for what in report.chosen], [list(report.chosen.values())])
    for line in details[bool(report.chosen) :]:
        markup.note(line)


def _load(workspace: Workspace, file: UploadedFile, kind: _Kind, reading: Reading) -> None:
    with _saved(file) as path:
        kind.load(workspace, path, reading)


@contextmanager
def _saved(file: UploadedFile) -> Iterator[Path]:
    """Under its own name, which tells its format and names the source."""
    with TemporaryDirectory() as folder:
        path = Path(folder, PureWindowsPath(file.name).name.lstrip(".")[-100:] or "upload")
        path.write_bytes(file.getvalue())
        yield path
