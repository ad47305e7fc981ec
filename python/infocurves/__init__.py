"""How many samples does it take to learn this?

A process generates data, a learner fits it, and a curve is error against sample size.
"""

from infocurves import _isa, bounds, dirichlet, learners, processes, proxies, relu
from infocurves._checks import DivergedError, TooLargeError
from infocurves._devices import DeviceError
from infocurves._version import __version__
from infocurves.complexity import sample_complexity
from infocurves.curves import bayes_curve, learning_curve, sequential_curve
from infocurves.in_context import InContextCurve, in_context_curve
from infocurves.learners.linear_posterior import LinearPosterior
from infocurves.plotting import plot
from infocurves.results import BayesCurve, Curve, SampleComplexity
from infocurves.results.bayes_curve import WideBracketWarning
from infocurves.results.power_law import PowerLaw, fit_power_law
from infocurves.sweeps.frames import complexities, load
from infocurves.sweeps.run import SweepResult, sweep
from infocurves.sweeps.store import StoreError

_isa.apply_override()

__all__ = [
    "BayesCurve",
    "Curve",
    "DeviceError",
    "DivergedError",
    "InContextCurve",
    "LinearPosterior",
    "PowerLaw",
    "SampleComplexity",
    "StoreError",
    "SweepResult",
    "TooLargeError",
    "WideBracketWarning",
    "__version__",
    "bayes_curve",
    "bounds",
    "complexities",
    "dirichlet",
    "fit_power_law",
    "in_context_curve",
    "learners",
    "learning_curve",
    "load",
    "plot",
    "processes",
    "proxies",
    "relu",
    "sample_complexity",
    "sequential_curve",
    "sweep",
]
