"""Markov chains with Dirichlet transition laws."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from infocurves import _core
from infocurves._support import Floats, checks
from infocurves.processes.description import Description
from infocurves.processes.likelihoods import Categorical
from infocurves.processes.sequence import SequenceProcess

_MOST_TABLE_BITS = 24


@dataclass(frozen=True, eq=False)
class MarkovTeacher:
    """The function from a prefix of tokens to the law of the next.

    Attributes:
        transitions: An axis for each token of the context, oldest first, and one for the next.
    """

    transitions: Floats
    embeddings: ClassVar[None] = None

    def __call__(self, prefix: ArrayLike) -> Floats:
        """The law (states,) after `prefix`, which holds at least `order` tokens, oldest first."""
        order = self.transitions.ndim - 1
        tokens = checks.within("prefix", prefix, 0, len(self.transitions) - 1, whole=True)
        if tokens.ndim != 1 or len(tokens) < order:
            raise ValueError(
                f"prefix must be a vector of at least {order} tokens, got {checks.show(prefix)}"
            )
        return np.array(self.transitions[tuple(tokens[len(tokens) - order :].astype(int))])


@dataclass(frozen=True, kw_only=True)
class MarkovChain(SequenceProcess):
    """Tokens whose law depends on the last few, with a Dirichlet prior for each context.

    The first `order` tokens are uniform, and do not count as samples.

    Args:
        states: The number of different tokens.
        concentration: Each context's law is Dirichlet(concentration/states, …).
        order: The number of earlier tokens that matter. With 0, tokens are independent.
    """

    kind = "markov-chain"
    _draws_teachers_late = True

    states: int
    concentration: float
    order: int = 1

    def __post_init__(self) -> None:
        self._set(
            states=checks.units("states", self.states, 2),
            concentration=checks.positive("concentration", self.concentration, 1e-6, 1e9),
            order=checks.integer("order", self.order, 0),
        )
        if (self.order + 1) * math.log2(self.states) > _MOST_TABLE_BITS:
            raise ValueError(
                f"states ** (order + 1) must be at most {2**_MOST_TABLE_BITS}, "
                f"got states={self.states} and order={self.order}"
            )

    def describe(self) -> Description:
        return Description(
            inputs="tokens", family="markov-chain", likelihood=Categorical(self.states)
        )

    def _native(self) -> _core.SequenceProcess:
        return _core.MarkovChain(self.states, self.concentration, self.order)

    def _teacher(self, parameters: Floats) -> MarkovTeacher:
        return MarkovTeacher(parameters.reshape((self.states,) * (self.order + 1)))
