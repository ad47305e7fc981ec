"""Scoring any learner through its `fit` and its predictions."""

import time
from typing import cast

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
                rows.append(self._trial(trials.seed, trial, samples))
            except Exception as error:
                error.add_note(f"in trial {trial} at samples={samples}, rng={trials.seed}")
                raise
        trials.report(len(rows))
        return stacked(rows)

    def _trial(self, seed: int, trial: int, samples: int) -> dict[str, float]:
        start, process = time.perf_counter(), cast(IidProcess, self.process)
        batch = process._sample(seed, trial, 1, samples, Run())
        assert batch.x is not None
        fitted = adapters.fit_clone(
            self.learner, batch.x[0], batch.y[0], self.learner_seed(seed, trial)
        )
        count, likelihood = test_points(samples), process.describe().likelihood
        total = sum(
            likelihood.error(mean, adapters.prediction(fitted, x, likelihood, self.metric))
            for x, mean in process._test_points(seed, trial, count)
        )
        row = {"error": total / count, "seconds": time.perf_counter() - start}
        for column, name in _DIAGNOSTICS.items():
            if isinstance(value := getattr(fitted, name, None), int):
                row[column] = value
        return row
