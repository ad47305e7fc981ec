"""The Bayes-optimal learner, as something that curves can score."""

from __future__ import annotations

from typing import Any, NoReturn

from numpy.typing import ArrayLike

from infocurves._support import checks
from infocurves.evaluation.trials import Scores, Trials
from infocurves.learners.base import Learner
from infocurves.processes import Process
from infocurves.processes.base import require_process


def checked_effort(effort: Any) -> float:
    return checks.positive("effort", effort, 1e-3, 1e6)


class Bayes(Learner):
    """The optimum, for where a learner is expected: "bayes" with a choice of settings.

    It has errors, but nothing to fit. `method` and `effort` are those of `bayes_curve`.
    """

    kind = "bayes"

    def __init__(self, *, method: str = "auto", effort: float = 1.0) -> None:
        self.method = checks.choice("method", method, ("auto", "exact", "annealed"))
        self.effort = checked_effort(effort)

    def is_exact(self, process: Process) -> bool:
        """Whether its curve on `process` comes from a formula, and not from annealing."""
        return require_process(process)._exact_trials() is not None and self.method != "annealed"

    def predict(self, x: ArrayLike) -> NoReturn:
        """Raises: `PosteriorMean` and `BayesLinear` are the optimal learners that predict."""
        raise TypeError("Bayes has only errors: to predict at x, use PosteriorMean or BayesLinear")

    def _check_process(self, process: Process) -> None:
        if self.method == "exact" and not self.is_exact(process):
            raise ValueError(
                f'method="exact" needs Scalar or Linear, got {process}: use "annealed"'
            )
        if not self.is_exact(process):
            process._check_annealable()

    def _gives_average(self, process: Process) -> bool:
        return True

    def _score_natively(self, trials: Trials) -> Scores:
        process, work = trials.process, (trials.seed, trials.fits, trials.metric)
        if self.is_exact(process):
            return {"error": process._exact_errors(*work, trials.threads, trials.report)}
        ends = process._anneal(*work, True, self.effort, trials.threads, trials.report)
        if trials.metric == "average":
            observations = trials.fits[:, 1] * float(getattr(process, "tasks", 1))
            ends = {name: v if name == "seconds" else v / observations for name, v in ends.items()}
        return {"error": (ends["lower"] + ends["upper"]) / 2} | ends
