"""`infocurves info`."""

import platform

import numpy as np

from infocurves import _checks, _core, _devices, _memory
from infocurves._version import __version__


def info() -> None:
    """Show the version, the build, and the hardware in use.

    Example: infocurves info
    """
    facts = {
        "infocurves": __version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "NumPy": np.__version__,
        "built with": f"{_core.compiler}, Eigen {_core.eigen_version}",
        "instruction set": _core.instruction_set(),
        "available": ", ".join(_core.supported_instruction_sets()) + " (set INFOCURVES_ISA)",
        "threads": _checks.threads(None),
        "memory": f"{_memory.limit() / 2**30:.1f} GiB",
        "device cuda": _devices.status("cuda"),
    }
    for name, value in facts.items():
        print(f"{name:16} {value}")
