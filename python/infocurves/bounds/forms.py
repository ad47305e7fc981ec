"""How a theorem is described, and the registry of each process's theorems."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from infocurves._support.checks import Floats

Quantity = Literal["rate", "error", "samples", "excess", "limit"]
Side = Literal["lower", "upper"]
Formula = Callable[..., Any]


class PublishedBoundWarning(UserWarning):
    """A bound was asked for as published, and that form is false or rests on a false lemma."""


@dataclass(frozen=True)
class Form:
    """One side of one theorem, for one process.

    Attributes:
        names: The theorems that state it, separated by spaces. The first is its label.
        quantity: "rate" and "samples" are functions of ε, and the others of T.
        formula: The valid form, or None where none is known.
        printed: The published form, where it differs.
        flaw: What is wrong with the published form.
        default: It competes for the best bound. Forms that another one dominates do not.
        unmet: A condition of the theorem that this process breaks.
        domain: The range of ε or T in which it holds.
        needs_samples: The rate is a function of (ε, T).
        partial: The rate describes only some of the unknowns, so alone it bounds no error.
        metrics: The metrics it holds for, if not those that follow from a bound on "average".
    """

    names: str
    quantity: Quantity
    side: Side
    formula: Formula | None
    printed: Formula | None = None
    flaw: str = ""
    default: bool = False
    unmet: str = ""
    domain: tuple[float, float] = (0, math.inf)
    needs_samples: bool = False
    partial: bool = False
    metrics: tuple[str, ...] = ()


@dataclass(frozen=True)
class Theory:
    """All that is known of one process: its forms, and the facts that connect them."""

    forms: Sequence[Form] = ()
    classes: int | None = None
    tasks: int = 1
    iid: bool = True


@functools.singledispatch
def theory_of(process: Any) -> Theory:
    """Register each process type here. Any other has only the cap of ln(`classes`), if discrete."""
    return Theory(classes=getattr(process, "classes", None))


@functools.singledispatch
def learner_forms(process: Any, learner: Any) -> list[Form]:
    """The misspecification bounds of a learner. Register each process type here."""
    raise ValueError(f"learner has bounds only on Scalar and Linear, got {type(process).__name__}")


def unless(holds: bool, condition: str) -> str:
    """The value of `Form.unmet`."""
    return "" if holds else condition


def log_expm1(x: Floats) -> Floats:
    """ln(eˣ − 1), with no overflow or cancellation."""
    return np.asarray(x + np.log(-np.expm1(-x)))


def softplus(x: Any) -> Floats:
    """ln(1 + eˣ), with no overflow."""
    return np.asarray(np.logaddexp(0, x))
