"""What every layer needs: checks, seeds, memory, progress and devices."""

from infocurves._support.checks import AnyFloats, Floats, Ints
from infocurves._support.progress import Progress, Report, track
from infocurves._support.seeds import Rng

__all__ = ["AnyFloats", "Floats", "Ints", "Progress", "Report", "Rng", "track"]
