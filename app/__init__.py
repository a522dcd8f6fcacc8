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
    from ..models.attest.answers import Offer as Offer
    from ..models.attest.answers import Rewrite as Rewrite
    from ..models.attest.theory.simulation import Simulation as Simulation
    from ..models.snuh.answers import Encoded as Encoded
    from ..models.snuh.answers import Neighbor as Neighbor
    from ..models.snuh.answers import Similar as Similar
    from .exports import Export as Export
    from .workflows.attest.options import Training as Training
    from .workflows.forget import Forgotten as Forgotten
    from .workflows.kept_models import KeptModel as KeptModel
    from .workspace import Workspace as Workspace

_MODULES = {
    "Answer": "..models.attest.answers",
    "Document": "..graph.corpus",
    "Encoded": "..models.snuh.answers",
    "Export": ".exports",
    "Forgotten": ".workflows.forget",
    "KeptModel": ".workflows.kept_models",
    "Listener": "..graph.progress",
    "NearkinError": "..graph.errors",
    "Neighbor": "..models.snuh.answers",
    "Offer": "..models.attest.answers",
    "Reading": "..ingest.options",
    "Report": "..ingest.report",
    "Rewrite": "..models.attest.answers",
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
