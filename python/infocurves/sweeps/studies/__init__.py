"""The experiments of *An Information-Theoretic Framework for Supervised Learning*.

A new study is a module with a `STUDY`, and a line in `STUDIES`.
"""

from infocurves.sweeps.studies import (
    dirichlet,
    gaussian,
    student_depth,
    theory,
    width_independence,
    width_schemes,
)
from infocurves.sweeps.studies.base import PaperStudy, Summary

STUDIES = {
    "gaussian": gaussian.STUDY,
    "dirichlet": dirichlet.STUDY,
    "width-independence": width_independence.STUDY,
    "student-depth": student_depth.STUDY,
    "width-schemes": width_schemes.STUDY,
    "theory": theory.STUDY,
}

__all__ = ["STUDIES", "PaperStudy", "Summary"]
