"""The choice of instruction set."""

import os
import warnings

from infocurves import _core


def apply_override() -> None:
    """Use the kernels that INFOCURVES_ISA names, if it is set."""
    if name := os.environ.get("INFOCURVES_ISA", "").strip().lower():
        try:
            _core.select_instruction_set(name)
        except ValueError as error:
            # One setting may serve a whole cluster of unlike CPUs, and results name what ran.
            warnings.warn(f"{error}. Using {_core.instruction_set()}.", stacklevel=2)
