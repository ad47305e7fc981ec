"""In-context learning: the error within a document, once the mixture behind it is known."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from infocurves import _core
from infocurves._support import Floats, Progress, Rng, checks, memory, seeds, track
from infocurves.processes import TransformerMixture
from infocurves.processes.base import require_process
from infocurves.processes.description import Support
from infocurves.results import Curve, Line

_SUPPORT = Support(
    "in_context_curve",
    ("transformer-mixture",),
    inputs=("tokens",),
    likelihood=("categorical",),
    tasks=("several",),
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class InContextCurve(Curve):
    """A `Curve` with ln(N)/T beside it in its table and its plot."""

    @property
    def bound(self) -> Floats:
        """ln(N)/T in nats, (sizes,). It bounds the `average` error, and not the `final` one."""
        return np.asarray(math.log(self.process.components) / self.samples)

    @property
    def _on_data(self) -> bool:
        return False  # it averages over a trial's documents

    def _statistics(self) -> dict[str, Any]:
        return super()._statistics() | {"ln(N)/T": self.bound}

    def _lines(self) -> list[Line]:
        bound = Line("ln(N)/T, a bound on average", self.samples, self.bound, style="upper")
        return [*super()._lines(), bound]


def in_context_curve(
    process: TransformerMixture,
    samples: Any,
    *,
    trials: int = 32,
    metric: str | None = None,
    rng: Rng = None,
    threads: int | None = None,
    progress: Progress = None,
) -> InContextCurve:
    """The error, in nats, of the Bayes learner that knows a mixture's components and weights.

    All it has to learn is which component writes the document. Its posterior is an exact sum, but
    for unused components that together weigh under 1e-9. A trial averages over its documents.

    Args:
        process: The mixture.
        samples: The numbers of tokens T read in a document, after its uniform first one.
        trials: The number of independent teachers.
        metric: "final", the default, or "average", which is `bayes_curve(...).task`.
        rng: A seed or a NumPy generator. The result's `seed` reproduces it.
        threads: None is every CPU that this process may use.
        progress: True, False, None (a bar in terminals and notebooks), or a function of (finished,
            total).

    Examples:
        >>> import infocurves as ic
        >>> one = ic.processes.Transformer(vocabulary=4, dim=2, context=3, layers=1)
        >>> mixture = ic.processes.TransformerMixture(
        ...     component=one, components=10, concentration=2, tasks=4
        ... )
        >>> curve = ic.in_context_curve(mixture, [4, 64], metric="average", rng=0)
        >>> (curve.mean < curve.bound).tolist()
        [True, True]
    """
    _SUPPORT.require(require_process(process), "use a TransformerMixture")
    sizes = checks.sample_sizes(samples)
    trials = checks.integer("trials", trials, most=checks.MOST_TRIALS)
    metric = process._metric(metric)
    process._check_in_context()
    memory.require(32.0 * trials * len(sizes), trials=trials, **{"len(samples)": len(sizes)})
    largest = int(sizes.max())
    threads = memory.threads_that_fit(
        checks.threads(threads),
        process._native().in_context_bytes(largest),
        process=process,
        samples=largest,
    )
    seed = seeds.to_seed(rng)
    label = "in-context optimum"
    with track(progress, trials, f"{label}, T ≤ {largest}") as report:
        errors = process._native().in_context(
            process._key(seed),
            trials,
            sizes.tolist(),
            getattr(_core.Metric, metric),
            threads,
            report,
        )
    curve = InContextCurve(
        samples=sizes, errors=errors, metric=metric, seed=seed, label=label, process=process
    )
    curve._warn_of_heavy_trials()
    return curve
