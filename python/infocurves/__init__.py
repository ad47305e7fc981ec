"""How many samples does it take to learn this?

A process generates data, a learner fits it, and a curve is error against sample size.
"""

from infocurves import _isa, dirichlet, learners, processes, relu
from infocurves._checks import DivergedError, TooLargeError
from infocurves._version import __version__
from infocurves.complexity import sample_complexity
from infocurves.curves import learning_curve
from infocurves.plotting import plot
from infocurves.results import Curve, SampleComplexity

_isa.apply_override()

__all__ = [
    "Curve",
    "DivergedError",
    "SampleComplexity",
    "TooLargeError",
    "__version__",
    "dirichlet",
    "learners",
    "learning_curve",
    "plot",
    "processes",
    "relu",
    "sample_complexity",
]
