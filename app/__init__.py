"""nearkin's public Python API. Names load on first use, so that importing this costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..graph.corpus import Document as Document
    from ..graph.errors import NearkinError as NearkinError
    from ..graph.progress import Listener as Listener
    from ..graph.progress import listening as listening
    from ..graph.rules import Rule as Rule
    from ..ingest.options import Reading as Reading
    from ..ingest.report import Report as Report
    from ..models.attest.answers import Answer as Answer
    from ..models.attest.theory.simulation import Simulation as Simulation
    from ..models.snuh.answers import Similar as Similar
    from .workflows.attest.options import Training as Training
    from .workspace import Workspace as Workspace

_MODULES = {
    "Answer": "..models.attest.answers",
    "Document": "..graph.corpus",
    "Listener": "..graph.progress",
    "NearkinError": "..graph.errors",
    "Reading": "..ingest.options",
    "Report": "..ingest.report",
    "Rule": "..graph.rules",
    "Similar": "..models.snuh.answers",
    "Simulation": "..models.attest.theory.simulation",
    "Training": ".workflows.attest.options",
    "Workspace": ".workspace",
    "listening": "..graph.progress",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
