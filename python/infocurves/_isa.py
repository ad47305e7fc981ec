"""The choice of instruction set."""

import os

from infocurves import _core


def apply_override() -> None:
    """Use the kernels that INFOCURVES_ISA names, if it is set."""
    if name := os.environ.get("INFOCURVES_ISA", "").strip().lower():
        _core.select_instruction_set(name)
