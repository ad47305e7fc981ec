"""Processes whose outputs are bits or tokens."""

import math
from typing import Any

import numpy as np

from infocurves._support import Floats
from infocurves.bounds import optimise
from infocurves.bounds.forms import Form, Theory, holds_for, log_expm1, softplus
from infocurves.bounds.networks import RESTS_ON_F33
from infocurves.dirichlet.mean import mean_distinct
from infocurves.processes import (
    BinaryAR,
    LinearRepresentation,
    Logistic,
    MarkovChain,
    Transformer,
    TransformerMixture,
)
from infocurves.processes.description import ANY


def _sigmoid_forms(weights: int, rate_name: str, error_name: str) -> list[Form]:
    def error(t: Floats) -> Any:
        return weights / (2 * t) * (1 + np.log1p(t / (4 * weights)))

    def rate(e: Floats) -> Any:
        return weights / 2 * np.log1p(1 / (8 * e))

    return [
        Form(rate_name, "rate", "upper", rate, default=True),
        Form(error_name, "error", "upper", error),
    ]


@holds_for("linear", likelihood=("bernoulli",))
def _logistic(process: Logistic) -> Theory:
    return Theory(_sigmoid_forms(process.dim, "F24", "F25"), classes=2)


@holds_for("autoregression", inputs=("tokens",), likelihood=("bernoulli",))
def _binary_ar(process: BinaryAR) -> Theory:
    return Theory(_sigmoid_forms(process.dim * process.order, "F36", "F37"), classes=2, iid=False)


def _size_and_gain(model: Transformer) -> tuple[float, float]:
    """r·max(r, d)·L, and the logarithm of (8K(1 + 16K))^L/temperature², which would overflow.

    The proofs bound a divergence by the logits' squared distance, so the temperature scales it.
    """
    size = model.dim * max(model.dim, model.vocabulary) * model.layers
    log_stretch = model.layers * math.log(8 * model.context * (1 + 16 * model.context))
    return float(size), log_stretch - 2 * math.log(model.temperature)


def _transformer_rate(model: Transformer, epsilon: Floats, samples: Any) -> Floats:
    size, log_gain = _size_and_gain(model)
    return size * softplus(log_gain + np.log(size * model.context * samples) - np.log(epsilon))


def _transformer_error(model: Transformer, samples: Floats, tasks: int = 1) -> Any:
    size, log_gain = _size_and_gain(model)
    log_length = math.log(2 * model.context * tasks / model.layers) + 2 * np.log(samples)
    # ln 2x stands for ln(1 + x), which needs x ≥ 1.
    return (
        size * (model.layers + np.maximum(log_gain + log_length, math.log(2))) / (tasks * samples)
    )


@holds_for("transformer", inputs=("tokens",), likelihood=("categorical",))
def _transformer(process: Transformer) -> Theory:
    def rate(e: Floats, t: Any) -> Floats:
        return _transformer_rate(process, e, t)

    forms = [
        Form("F43", "rate", "upper", rate, default=True, needs_samples=True),
        Form("F44", "error", "upper", lambda t: _transformer_error(process, t)),
    ]
    return Theory(forms, classes=process.vocabulary, iid=False)


@holds_for("transformer-mixture", inputs=("tokens",), likelihood=("categorical",), tasks=ANY)
def _mixture(process: TransformerMixture) -> Theory:
    model, tasks, r = process.component, process.tasks, process.concentration
    index = math.log(process.components)
    used = float(mean_distinct(np.array([float(tasks)]), r, float(process.components))[0])
    printed = r * math.log1p(tasks / r)

    def rate(count: float) -> Any:
        return lambda e, t: tasks * index + count * _transformer_rate(model, e, t)

    def error(count: float) -> Any:
        return lambda t: index / t + count * _transformer_error(model, t, tasks)

    best: dict[str, Any] = {"default": True, "needs_samples": True}
    forms = [
        Form("F52", "rate", "upper", rate(used), rate(printed), RESTS_ON_F33, **best),
        Form("F53", "error", "upper", error(used), error(printed), RESTS_ON_F33),
    ]
    return Theory(forms, classes=model.vocabulary, tasks=tasks, iid=False)


@holds_for("linear-representation", inputs=("tokens",), likelihood=("categorical",), tasks=ANY)
def _representation(process: LinearRepresentation) -> Theory:
    d, r, m = process.classes, process.rank, process.tasks
    flaw = "it is false, as the information about the representation grows with T"

    def meta(e: Floats, _: Any = None) -> Any:
        return d * r / 2 * np.log1p(1 / (4 * e))

    def printed_meta(e: Floats, t: Any) -> Floats:
        if t is None:
            raise ValueError("samples must be given: the rate of F48 as published depends on T")
        return d * r / 2 * softplus(math.log(d / r) - log_expm1(2 * e * t / r))

    def task(e: Floats, _: Any = None) -> Any:
        return r / 2 * np.log1p(1 / e)

    def joint(e: Floats) -> Any:
        # The two distortions add. This split of ε is the best one as ε tends to 0.
        return meta(e * d / (d + m)) + m * task(e * m / (d + m))

    def apart(t: Floats) -> Floats:
        return optimise.error_upper(meta, t, m) + optimise.error_upper(task, t)

    def closed(t: Floats, growth: Any) -> Any:
        shared = d * r / (2 * m * t) * (1 + np.log1p(growth))
        return shared + r / (2 * t) * (1 + np.log1p(2 * t / r))

    forms = [
        Form("F47", "error", "upper", apart, default=True),
        Form("F51", "rate", "upper", joint, default=True),
        Form("F48", "rate", "upper", meta, printed_meta, flaw, needs_samples=True, partial=True),
        Form("F49", "rate", "upper", task, partial=True),
        Form(
            "F50 F48",
            "error",
            "upper",
            lambda t: closed(t, m * t / (2 * d * r)),
            lambda t: closed(t, m / r),
            flaw,
        ),
    ]
    return Theory(forms, classes=d, tasks=m, iid=False)


@holds_for("markov-chain", inputs=("tokens",), likelihood=("categorical",))
def _markov_chain(process: MarkovChain) -> Theory:
    """The papers have no theorem for it, so there is only the cap of ln(states)."""
    return Theory(classes=process.states, iid=False)
