"""What a workspace holds, in one object."""

from typing import Any

from ...graph.store import schema, sources
from ..home import Home
from .kept_models import SUBJECTS, Models

COUNTS = ("queries", "products", "edges", "events", "documents")


def status(home: Home, start: bool) -> dict[str, Any]:
    database = home.database_if_any(start=start)
    if database:
        logs = [source.as_dict() for source in sources.listed(database)]
        graph = {"database": "running", **schema.counts(database), "sources": logs}
    elif home.has_database:
        graph = {"database": "stopped", **dict.fromkeys(COUNTS), "sources": None}
    else:
        graph = {"database": "none", **dict.fromkeys(COUNTS, 0), "sources": []}
    served = {m.kind: m._asdict() for m in Models(home).kept(start=False) if m.served}
    return {"workspace": str(home.folder), **graph, "models": dict.fromkeys(SUBJECTS) | served}
