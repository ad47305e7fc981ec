"""Checking a Gaussian law, and finding a square root of its covariance."""

from typing import Any

import numpy as np

from infocurves._support import checks, memory
from infocurves._support.checks import Floats

# Room for the rounding of a matrix computed in float32, whatever type it has now.
_TOLERANCE = 1e-5


def prior_mean(value: Any, dim: int) -> Floats:
    mean = checks.array("prior_mean", value)
    if mean.shape not in ((), (dim,)):
        raise ValueError(f"prior_mean must be a number or have shape ({dim},), got {mean.shape}")
    return np.array(np.broadcast_to(mean, dim), np.float64)


def prior_root(value: Any, dim: int) -> Floats:
    memory.require(32.0 * dim * dim, dim=dim)
    return covariance_root("prior_covariance", 1 / dim if value is None else value, dim)


def covariance_root(name: str, value: Any, dim: int) -> Floats:
    """(dim, dim) with root @ root.T the covariance, or (dim, 1) standard deviations if diagonal."""
    covariance = checks.array(name, value)
    if covariance.shape not in ((), (dim,), (dim, dim)):
        raise ValueError(
            f"{name} must be a number or have shape ({dim},) or ({dim}, {dim}), "
            f"got {covariance.shape}"
        )
    variances = covariance.diagonal() if covariance.ndim == 2 else np.broadcast_to(covariance, dim)
    if variances.min() < 0:
        raise ValueError(
            f"{name} must be positive semi-definite, got a variance of {variances.min()}"
        )
    deviations: Floats = np.sqrt(variances, dtype=np.float64)[:, None]
    if covariance.ndim < 2 or np.count_nonzero(covariance) == np.count_nonzero(variances):
        return deviations

    # Correlations, so that a weight with tiny units is judged, and kept, like any other.
    scale = np.where(deviations > 0, deviations, 1)
    with np.errstate(over="ignore"):
        correlation = np.clip(covariance / scale / scale.T, -2, 2)
    if np.abs(correlation - correlation.T).max() > _TOLERANCE:
        raise ValueError(f"{name} must be symmetric")
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -_TOLERANCE * values[-1] or covariance[variances == 0].any():
        raise ValueError(f"{name} must be positive semi-definite")
    # An eigenvalue at rounding level is 0: its square root would be a spurious 1e-8.
    values[values < dim * np.finfo(float).eps * values[-1]] = 0
    return np.asarray(deviations * vectors * np.sqrt(values))


def square(root: Floats) -> Floats:
    """Either form of a root, as (dim, dim)."""
    return np.diag(root[:, 0]) if root.shape[1] == 1 else root
