"""How many samples does it take to learn this?

A process generates data, a learner fits it, and a curve is error against sample size.
"""

import importlib
from typing import TYPE_CHECKING

from infocurves import _isa, learners, processes, relu
from infocurves._checks import DivergedError
from infocurves._devices import DeviceError
from infocurves._memory import TooLargeError
from infocurves._version import __version__
from infocurves.complexity import sample_complexity
from infocurves.curves import bayes_curve, learning_curve, sequential_curve
from infocurves.in_context import InContextCurve, in_context_curve
from infocurves.learners.linear_posterior import LinearPosterior
from infocurves.plotting import plot
from infocurves.results import BayesCurve, Curve, SampleComplexity
from infocurves.results.bayes_curve import WideBracketWarning
from infocurves.results.power_law import PowerLaw, fit_power_law

# These load at first use, to keep the import short. A value is the module that holds the name.
_LAZY = {
    "bounds": None,
    "dirichlet": None,
    "proxies": None,
    "complexities": "sweeps.frames",
    "load": "sweeps.frames",
    "SweepResult": "sweeps.run",
    "sweep": "sweeps.run",
    "StoreError": "sweeps.store",
}

if TYPE_CHECKING:
    from infocurves import bounds, dirichlet, proxies
    from infocurves.sweeps.frames import complexities, load
    from infocurves.sweeps.run import SweepResult, sweep
    from infocurves.sweeps.store import StoreError
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'infocurves' has no attribute {name!r}")
        module = importlib.import_module(f"infocurves.{_LAZY[name] or name}")
        return getattr(module, name) if _LAZY[name] else module

    def __dir__() -> list[str]:
        return __all__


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
