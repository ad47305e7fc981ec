"""An object of every public kind, and what using one gives.

`tools/snapshot-release` runs this on a release, so it may use only the released API. Pickles name
this module and its functions: keep their names.
"""

import dataclasses
import inspect
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import infocurves as ic
from infocurves import bounds, learners, processes, proxies

STORE = Path("study.db")
X = np.array([[0.5, -1], [1.5, 0.25], [-0.75, 2], [0.125, 1], [-2, -0.5], [1, 1]])
Y = np.array([0.0, 1, 1, 0, 1, 0])


def custom_mean(z, x):
    return z @ x.T


def custom_vjp(z, x, c):
    return c @ x


def custom_inputs(generator, n):
    # Not drawn, because NumPy does not promise its distributions' streams.
    return np.cos(np.arange(2.0 * n)).reshape(n, 2)


def custom_rate(epsilon):
    return 1 / epsilon


def every_process():
    transformer = processes.Transformer(vocabulary=2, dim=2, context=2, layers=1)
    functions = {"mean": custom_mean, "vjp": custom_vjp, "inputs": custom_inputs}
    found = [
        processes.Scalar(noise_std=0.5),
        processes.Linear(dim=2, noise_std=0.5),
        processes.Logistic(dim=2),
        processes.ReluNetwork(dim=2, width=2, noise_std=0.5),
        processes.DirichletNetwork(dim=2, concentration=2, noise_std=0.5),
        processes.DirichletProcessNetwork(dim=2, concentration=1, noise_std=0.5),
        processes.BinaryAR(dim=2, order=2),
        transformer,
        processes.LinearRepresentation(classes=2, rank=1, tasks=2),
        processes.TransformerMixture(component=transformer, components=2, concentration=1, tasks=2),
        processes.Custom(name="own", dim=2, latent_dim=2, noise_std=0.5, **functions),
    ]
    return {process.kind: process for process in found}


def _learners(process):
    adam = {"learning_rate": 0.01, "max_epochs": 3, "rng": 0}
    makers = {
        "adam": lambda: learners.AdamNetwork(width=3, hidden_layers=2, **adam),
        "tuned adam": lambda: learners.AdamNetwork(max_width=3, **adam),
        "bayes-linear": lambda: learners.BayesLinear(noise_std=0.5, prior_mean=np.ones(2), drop=1),
        "posterior mean": lambda: learners.PosteriorMean(process["linear"], effort=1e-3, rng=0),
        "classifier": lambda: learners.PosteriorMean(process["logistic"], effort=1e-3, rng=0),
    }
    for name, make in makers.items():
        yield f"unfitted {name}", make()
        yield f"fitted {name}", make().fit(X, Y)
    yield "bayes", learners.Bayes(effort=0.5)
    yield "linear posterior", ic.LinearPosterior(2, 0.5).update(X, Y)


def _results(process):
    linear, network = process["linear"], process[processes.ReluNetwork.kind]
    sizes, quick = [2, 8, 32], {"trials": 4, "rng": 0}
    adam = learners.AdamNetwork(max_width=3, max_epochs=3)
    wrong = learners.BayesLinear(noise_std=0.5, prior_mean=1.0)
    study = {
        "samples": [2, 4],
        "trials": 2,
        "process": {"kind": "scalar", "noise_std": 1},
        "learner": "bayes",
    }
    weights, biases = [X[None, :3], X[None, :3, 0][:, None]], [Y[None, :3], Y[None, :1]]
    local = dataclasses.replace(process["custom"], mean=lambda z, x: z @ x.T)
    return {
        "adam curve": ic.learning_curve(network, adam, sizes, **quick),
        "bayes-linear curve": ic.learning_curve(linear, wrong, sizes, **quick),
        "custom curve": ic.learning_curve(process["custom"], wrong, sizes, **quick),
        "curve of a lambda": ic.learning_curve(local, wrong, sizes, **quick),
        "exact curve": ic.bayes_curve(linear, sizes, **quick),
        "annealed curve": ic.bayes_curve(process["logistic"], sizes, effort=0.01, **quick),
        "in-context curve": ic.in_context_curve(
            process[processes.TransformerMixture.kind], sizes, **quick
        ),
        "sample complexity": ic.sample_complexity(linear, "bayes", 0.1, **quick),
        "power law": ic.fit_power_law([1, 2, 4, 8], [1, 3, 8, 30]),
        "bound": bounds.error(linear, sizes),
        "bound with an excess": bounds.error(linear, sizes, learner=wrong),
        "rate-distortion": bounds.RateDistortion(upper=custom_rate),
        "unique counts": ic.dirichlet.unique_counts(5, 2.0, categories=3, **quick),
        "proxy distortion": proxies.gaussian_noise(network, [0.1, 1], **quick),
        "layer stability": proxies.layer_stability(network, [0.1, 1], **quick),
        "network": ic.relu.Network([w[0] for w in weights], [b[0] for b in biases]),
        "gradients": ic.relu.backward(weights, X, Y, biases=biases),
        # The path is relative, so that a test can put the store in its own folder.
        "sweep": dataclasses.replace(ic.sweep(study, STORE), store=STORE),
    }


def every_object():
    """By name. The sweep writes `STORE` in the working folder."""
    process = every_process()
    objects = {f"process {kind}": each for kind, each in process.items()}
    for kind, each in process.items():
        batch = each.sample(2, 3, rng=0)
        objects |= {f"batch {kind}": batch, f"teacher {kind}": batch.teachers[1]}
    objects["teachers"] = objects["batch linear"].teachers
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # so few trials give wide brackets
        objects |= dict(_learners(process)) | _results(process)
    errors = (ic.DeviceError, ic.DivergedError, ic.StoreError, ic.TooLargeError)
    for kind in (*errors, ic.WideBracketWarning, bounds.PublishedBoundWarning):
        objects[kind.__name__] = kind("a message")
    return objects


def attributes(value):
    """Its public attributes and properties, but for those that its state does not allow."""
    names = [name for name in dir(value) if not name.startswith("_") and hasattr(value, name)]
    return {n: getattr(value, n) for n in names if not inspect.isroutine(getattr(value, n))}


def plain(value):
    """As built-in types, whose pickles depend on no library."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("list")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if value is None or isinstance(value, int | float | str):
        return value
    if value is pd.NA:
        return None
    return type(value).__name__


def _call_teacher(teacher):
    if "prefix" in inspect.signature(teacher).parameters:
        return teacher([0, 1, 1])
    return teacher(X[:, :1] if np.size(teacher.weights[0]) == len(teacher.weights) == 1 else X)


def _learner_uses(learner):
    yield "get_params", learner.get_params()
    if isinstance(learner, learners.Bayes):
        linear = processes.Linear(dim=2, noise_std=0.5)
        yield "curve", ic.learning_curve(linear, learner, [4], trials=2, rng=0).errors
        return
    if any(name.endswith("_") for name in attributes(learner)):
        yield "predict", learner.predict(X)
        yield "score", learner.score(X, Y)
    refitted = learner.fit(X, Y).predict(X)
    # A chain's path turns on the last bit, so it differs between instruction sets.
    yield "fit", np.isfinite(refitted) if isinstance(learner, learners.PosteriorMean) else refitted


def _uses(value):
    yield "type", type(value).__name__
    if type(value).__repr__ is not object.__repr__ and " at 0x" not in repr(value):
        yield "repr", repr(value)
    yield "attributes", attributes(value)
    if hasattr(value, "to_frame"):
        yield "to_frame", value.to_frame()
    if hasattr(value, "plot"):
        yield "plot", [line.get_xydata() for line in value.plot(ax=Figure().subplots()).lines]
    if isinstance(value, ic.Curve):
        yield "sample_complexity", attributes(value.sample_complexity(abs(value.mean[1]) * 1.1))
    elif isinstance(value, processes.Process):
        yield "sample", value.sample(1, 3, rng=1).to_frame()
        yield "equals a new one", value in {*every_process().values()}
    elif isinstance(value, processes.Batch):
        yield "teachers", [_call_teacher(teacher) for teacher in value.teachers]
    elif isinstance(value, learners.Learner):
        yield from _learner_uses(value)
    elif isinstance(value, ic.LinearPosterior):
        yield "predict", value.predict(X, return_std=True)
        yield "sample", value.sample(2, rng=0)
        yield "update", value.update(X, Y).predict(X)
    elif isinstance(value, bounds.RateDistortion):
        yield "error", bounds.error(value, [4, 64]).upper
    elif isinstance(value, ic.PowerLaw):
        yield "call", value([3, 100])
    elif callable(value):
        yield "call", _call_teacher(value)


def uses(value):
    """What each use of `value` gives, by name. A learner or a posterior is changed by it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ic.WideBracketWarning)
        return {name: plain(result) for name, result in _uses(value)}
