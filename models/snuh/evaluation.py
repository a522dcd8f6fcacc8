"""Every method on one trial: the table of the slides, and their study of the number of trees."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from ...graph.progress import say
from . import baselines
from .batches import Run
from .codes import Balance, balance
from .default import train_default
from .faithful import FAITHFUL, Settings, train_faithful, train_nash, train_vdsh
from .methods import TITLES
from .trial import Codes, Trial

TREES = (0, 1, 3, FAITHFUL.forests)
_NBRREG_NEIGHBORS = 20
_SNUH = {
    "faithful": FAITHFUL,
    "snuh-prior": replace(FAITHFUL, bound=replace(FAITHFUL.bound, correlated=False)),
    "snuh-ind": replace(FAITHFUL, forests=0),
}
_CLOSED_FORM = {
    "sth": baselines.self_taught_hashing,
    "sph": baselines.spectral_hashing,
    "smoothed": baselines.smoothed_lsa_itq,
    "lsa": baselines.lsa_itq,
    "lsh": baselines.lsh,
}


class Figure(NamedTuple):
    score: float  # the mean over seeds
    scores: list[float]
    balance: Balance | None  # of the first seed's stored codes


class Evaluator:
    def __init__(self, trial: Trial, runs: Sequence[Run]) -> None:
        """`runs` differ in their seeds. Their lengths are ignored."""
        self._trial, self._runs = trial, runs
        self._judge = trial.validation.judge if trial.validation else None
        self._known: dict[tuple[str | Settings, int], Figure] = {}

    def method(self, name: str, bits: int) -> Figure:
        if name in _SNUH:
            return self.snuh(_SNUH[name], bits, TITLES[name])
        if name == "tfidf":
            if (name, 0) not in self._known:
                score = self._trial.test.score_of_tfidf()
                self._known[name, 0] = Figure(score, [score], None)
            return self._known[name, 0]
        return self._figure(name, bits, TITLES[name], lambda run: self._codes(name, run))

    def trees(self, forests: int, bits: int) -> Figure:
        return self.snuh(replace(FAITHFUL, forests=forests), bits, f"SNUH, trees = {forests}")

    def snuh(self, settings: Settings, bits: int, title: str) -> Figure:
        def codes(run: Run) -> Codes:
            projection = train_faithful(self._trial.data, run, self._judge, settings)
            return self._trial.test.codes(projection)

        return self._figure(settings, bits, title, codes)

    def _figure(
        self, key: str | Settings, bits: int, title: str, codes: Callable[[Run], Codes]
    ) -> Figure:
        if (key, bits) not in self._known:
            made = [codes(replace(run, bits=bits)) for run in self._runs]
            scores = [self._trial.test.score(each) for each in made]
            self._known[key, bits] = Figure(fmean(scores), scores, balance(made[0].stored))
            say(f"{title}, {bits} bits: {fmean(scores):.3f}")
        return self._known[key, bits]

    def _codes(self, name: str, run: Run) -> Codes:
        data, test = self._trial.data, self._trial.test
        if name in _CLOSED_FORM:
            return _CLOSED_FORM[name](data, test, run)
        if name == "default":
            return test.codes(train_default(data, run))
        if name == "nash":
            return test.codes(train_nash(data, run, self._judge))
        neighbors = _NBRREG_NEIGHBORS if name == "nbrreg" else 0
        return test.codes(train_vdsh(data, run, self._judge, neighbors))
