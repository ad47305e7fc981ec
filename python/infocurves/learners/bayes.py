"""The Bayes-optimal learner, as something that curves can score."""

from __future__ import annotations

from infocurves import _checks
from infocurves.learners.base import Learner
from infocurves.learners.trials import Scores, Trials
from infocurves.processes import Process


class Bayes(Learner):
    """What the name "bayes" stands for. It has errors, but nothing to fit."""

    kind = "bayes"

    def __init__(self, *, method: str = "auto") -> None:
        self.method = _checks.choice("method", method, ("auto", "exact"))

    def is_exact(self, process: Process) -> bool:
        return process._exact_trials() is not None

    def _gives_average(self, process: Process) -> bool:
        return True

    def _score_natively(self, trials: Trials) -> Scores:
        process = trials.process
        if not self.is_exact(process):
            raise ValueError(f"process must be Scalar or Linear for an exact curve, got {process}")
        errors = process._exact_errors(
            trials.seed, trials.fits, trials.metric, trials.threads, trials.report
        )
        return {"error": errors}
