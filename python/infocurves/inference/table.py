"""The core's table of optima."""

from infocurves import _core
from infocurves.processes import Process


def row(process: Process) -> _core.Optimum:
    """It goes by the description, so it serves settings that the core could not simulate."""
    about = process.describe()
    # Whatever a process in Python calls itself, the core sees only its functions.
    family = about.family if about.code == "core" else "custom"
    return _core.optimum(about.inputs, family, about.activation, about.likelihood.name)
