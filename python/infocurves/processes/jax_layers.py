"""A tree of parameters has no layers, so they are told by its names and shapes."""

import math
import re
from typing import TypeAlias

from infocurves.processes.architecture import Weights

Shapes: TypeAlias = dict[str, tuple[int, ...]]

_BIAS = re.compile(r"(?i)(.*_)?b(ias)?(_.*|\d*)|bias.*|.*bias")
_NORM = re.compile(r"(layer|batch|group|rms|instance)?norm|ln|bn|stats")
_SHIFTS = {"b", "bias", "beta", "offset", "shift"}
_TABLES = {"emb", "embed", "embeds", "wte", "table"}


def usual_weights(shapes: Shapes, likelihood: str, has_indices: bool) -> list[Weights]:
    fan_ins = {name: math.prod(shape[:-1] or shape) for name, shape in shapes.items()}
    kept = _normalising(shapes)
    for name in (each for each in shapes if each not in kept):
        if (weight := _weight_of_bias(name, shapes, likelihood)) is not None:
            fan_ins[name] = fan_ins[weight] = math.prod(shapes[weight]) // math.prod(shapes[name])
    for name, shape in shapes.items():
        own = _words(_own(name))
        if len(shape) == 2 and (
            own & {"embedding", "embeddings"} or (has_indices and own & _TABLES)
        ):
            fan_ins[name] = 1
    return [
        Weights(name, shape, 0 if name in kept else max(1, fan_ins[name]) ** -0.5)
        for name, shape in shapes.items()
    ]


def is_scale(name: str) -> bool:
    return bool(_words(_own(name)) & {"scale", "gamma", "g"})


def _normalising(shapes: Shapes) -> set[str]:
    vectors = {name for name, shape in shapes.items() if len(shape) == 1}
    kept = {name for name in vectors if any(map(_NORM.fullmatch, _words(name)))}
    for name in vectors:
        if _words(_own(name)) & {"scale", "gamma"} and shapes[name][0] > 1:
            beside = _siblings(name, shapes)
            # Beside a matrix, a bias is the matrix's.
            shifts = _SHIFTS if vectors.issuperset(beside) else _SHIFTS - {"b", "bias"}
            kept |= {
                name,
                *(n for n in beside if shapes[n] == shapes[name] and _words(_own(n)) & shifts),
            }
    return kept


def _weight_of_bias(name: str, shapes: Shapes, likelihood: str) -> str | None:
    """The weights beside it, if it is their bias."""
    import difflib

    size, names = math.prod(shapes[name]), _siblings(name, shapes)
    others = (each for each in names if each != name and not _BIAS.fullmatch(_own(each)))
    fitting = [each for each in others if _takes_bias(shapes[each], shapes[name])]
    if _own(name).isdigit():
        # In a list a bias follows its weights. A last vector is the weights of a lone output.
        is_head = name == list(shapes)[-1] and size > 1 and likelihood != "categorical"
        before = names[names.index(name) - 1] if name != names[0] else None
        return before if before in fitting and len(shapes[name]) < 2 and not is_head else None
    nearest = difflib.get_close_matches(name, fitting, n=1, cutoff=0)
    return nearest[0] if nearest and size and _BIAS.fullmatch(_own(name)) else None


def _takes_bias(weights: tuple[int, ...], bias: tuple[int, ...]) -> bool:
    if not (axes := tuple(size for size in bias if size > 1)):  # a lone output's may be a vector
        return len(weights) == 1 or 1 in weights[:1] + weights[-1:]
    return len(weights) > len(axes) and axes in (weights[: len(axes)], weights[-len(axes) :])


def _siblings(name: str, shapes: Shapes) -> list[str]:
    return [each for each in shapes if each.rpartition(".")[0] == name.rpartition(".")[0]]


def _own(name: str) -> str:
    return name.rpartition(".")[2]


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))
