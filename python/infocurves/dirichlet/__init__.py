"""The number of distinct categories among Dirichlet-multinomial draws."""

from infocurves.dirichlet.mean import expected_unique

__all__ = ["expected_unique"]
