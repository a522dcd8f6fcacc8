"""Several methods on one split, as the figures that reports and the dashboard show."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ...graph.errors import NearkinError
from ...graph.progress import say
from .baselines import ALL, BASELINES, OURS
from .evaluation import Trial
from .model import Model
from .settings import Settings


def check_names(names: Sequence[str]) -> None:
    if unknown := set(names) - set(ALL):
        raise NearkinError(f"There is no model {min(unknown)!r}. Choose from {', '.join(ALL)}.")
    for name in names:
        if (needed := name in BASELINES and BASELINES[name].needs) and not find_spec(needed):
            raise NearkinError(f"{name} needs {needed}. Install nearkin with its `rivals` extra.")


def compare(
    trial: Trial, names: Sequence[str], settings: Settings, model: Model | None
) -> dict[str, Any]:
    """`model` is nearkin's, trained on `trial.known`; it is needed if `names` has it."""
    return {
        "seed": settings.seed,
        "known_queries": len(trial.known.queries),
        "held_out_queries": len(trial.queries),
        "kinds": {kind: int(rows.sum()) for kind, rows in trial.kinds.items()},
        "methods": [row for name in names for row in _rows(trial, name, settings, model)],
    }


def _rows(
    trial: Trial, name: str, settings: Settings, model: Model | None
) -> Iterator[dict[str, Any]]:
    if name == OURS:
        assert model is not None
        yield {"name": name, "label": name, "vote": True, **trial.figures(trial.picks_of(model))}
        return
    label, module, function, _ = BASELINES[name]
    say(f"Evaluating {label}.")
    baseline = getattr(import_module(f".baselines.{module}", __package__), function)
    neighbors = baseline(trial.known, trial.queries, settings)
    plain, voted = neighbors.nearest_five(trial.known), neighbors.voted(trial.known)
    yield {"name": name, "label": label, "vote": False, **trial.figures(plain)}
    yield {"name": name, "label": f"{label} + vote", "vote": True, **trial.figures(voted)}
