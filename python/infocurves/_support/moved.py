"""Modules that have moved. Programs and pickles still find them by their released names."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "_checks": "_support.checks",
    "_devices": "_support.devices",
    "_memory": "_support.memory",
    "complexity": "evaluation.search",
    "curves": "evaluation.curves",
    "in_context": "evaluation.in_context",
    "learners.device_queue": "evaluation.device_queue",
    "learners.foreign": "evaluation.adapters",
    "learners.linear_posterior": "inference.linear_posterior",
    "learners.registry": "sweeps.registry",
    "learners.scoring": "evaluation.scoring",
    "learners.sequential": "evaluation.sequential",
    "learners.trials": "evaluation.trials",
    "plotting": "reporting.plot",
    "sweeps.drawing": "reporting.style",
    "sweeps.export": "reporting.export",
    "sweeps.families": "reporting.families",
    "sweeps.figures": "reporting.figures",
    "sweeps.frames": "sweeps.tables",
    "sweeps.report": "reporting.report",
    "sweeps.search": "evaluation.search",
    "sweeps.studies": "studies",
}


def _present_name(name: str) -> str | None:
    for old, new in MOVED.items():
        if f"{name}.".startswith(f"infocurves.{old}."):
            return name.replace(f"infocurves.{old}", f"infocurves.{new}", 1)
    return None


class MovedModules(MetaPathFinder, Loader):
    """An old name gives the very module of the new one, so each class exists once."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if _present_name(name) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(str(_present_name(module.__name__)))
