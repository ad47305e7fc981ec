"""What theory guarantees: bounds on error, sample complexity and rate, in nats.

Theorems are named by paper and number. S is *An Information-Theoretic Framework for Supervised
Learning*, and F is *Information-Theoretic Foundations for Machine Learning*.
"""

# Importing a family registers its bounds.
from infocurves.bounds import discrete, linear, networks  # noqa: F401
from infocurves.bounds.api import error, rate_distortion, sample_complexity, theorems
from infocurves.bounds.custom import RateDistortion
from infocurves.bounds.forms import PublishedBoundWarning
from infocurves.bounds.lemmas import (
    approximation_error,
    distinct_categories,
    misspecified_learner,
    wrong_prior,
)
from infocurves.bounds.result import Bound

__all__ = [
    "Bound",
    "PublishedBoundWarning",
    "RateDistortion",
    "approximation_error",
    "distinct_categories",
    "error",
    "misspecified_learner",
    "rate_distortion",
    "sample_complexity",
    "theorems",
    "wrong_prior",
]
