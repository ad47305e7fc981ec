"""Result objects. Each has a readable repr, `to_frame()` and `plot()`, and pickles."""

from infocurves.results.base import Line, Result
from infocurves.results.bayes_curve import BayesCurve
from infocurves.results.curve import Curve, SampleComplexity
from infocurves.results.power_law import PowerLaw

__all__ = ["BayesCurve", "Curve", "Line", "PowerLaw", "Result", "SampleComplexity"]
