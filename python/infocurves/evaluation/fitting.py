"""Scoring any learner through its `fit` and its predictions."""

import time
from typing import Any, cast

import numpy as np

from infocurves._support import Floats
from infocurves._support.checks import DivergedError
from infocurves.evaluation import adapters
from infocurves.evaluation.method import Method
from infocurves.evaluation.trials import Scores, Trials, stacked, test_points
from infocurves.learners.protocols import Estimator, FitFunction
from infocurves.processes.base import Run
from infocurves.processes.iid import IidProcess

_DIAGNOSTICS = {"fit.width": "width_", "fit.queries": "queries_"}


class FitAndPredict(Method[Estimator | FitFunction]):
    def score(self, trials: Trials) -> Scores:
        rows: list[dict[str, float]] = []
        for trial, samples in trials.fits.tolist():
            trials.report(len(rows))
            try:
                rows.append(self.seeded(trials.seed, trial, self._trial, samples))
            except (Exception, SystemExit) as error:
                error.add_note(f"in trial {trial} at samples={samples}, rng={trials.seed}")
                raise
            trials.finished.append({"samples": samples, "trial": trial} | rows[-1])
        trials.report(len(rows))
        return stacked(rows)

    def _trial(self, seed: int, trial: int, samples: int) -> dict[str, float]:
        start, process = time.perf_counter(), cast(IidProcess, self.process)
        batch = process._sample(seed, trial, 1, samples, Run())
        assert batch.x is not None
        x, y, is_discrete = batch.x[0], batch.y[0], bool(process.describe().likelihood.classes)
        has_one_class = is_discrete and bool(y.min() == y.max())
        add_one = (np.bincount(y, minlength=2) + 1) / (samples + 2) if has_one_class else None
        marks = {"fit.one_class": 0} if is_discrete else {}
        try:
            fitted = adapters.fit(self.learner, x, y, self.learner_seed(seed, trial))
            row = self._score(fitted, seed, trial, samples, has_one_class)
        except (ValueError, IndexError, DivergedError):
            if add_one is None:
                raise
            row, marks = self._score(_constant(add_one), seed, trial, samples), {"fit.one_class": 1}
        return row | marks | {"seconds": time.perf_counter() - start}

    def _score(
        self,
        fitted: adapters.Fitted,
        seed: int,
        trial: int,
        samples: int,
        has_one_class: bool = False,
    ) -> dict[str, float]:
        process = cast(IidProcess, self.process)
        count, likelihood = test_points(samples), process.describe().likelihood
        total, spreads = 0.0, list[Any]()
        for x, mean in process._test_points(seed, trial, count):
            prediction = fitted.prediction(x, likelihood, self.metric)
            # From one class, a probability of 0 means that the learner knows of no other.
            floor = 0 if has_one_class and not prediction.values.all() else self.floor
            total += likelihood.error(mean, prediction._replace(floor=floor))
            spreads += [] if prediction.std is None else [prediction.std]
        row = {"error": total / count}
        if self.metric == "final" and likelihood.classes is None:
            row["fit.point"] = int(not spreads)
            row["fit.spread"] = (
                float(np.median(np.concatenate(spreads))) / likelihood.noise_std if spreads else 1.0
            )
        for column, name in _DIAGNOSTICS.items():
            if isinstance(value := getattr(fitted.model, name, None), int):
                row[column] = value
        return row


def _constant(law: Floats) -> adapters.Fitted:
    return adapters.Fitted(lambda x: np.tile(law, (len(x), 1)))
