"""The figures of a sweep. This is an entry point of `reporting`, which no module imports."""

from infocurves.reporting.figures import (
    curves_figure,
    epsilon_figure,
    queries_figure,
    save_figure,
    scaling_figure,
)

__all__ = ["curves_figure", "epsilon_figure", "queries_figure", "save_figure", "scaling_figure"]
