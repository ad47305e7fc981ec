"""The rate of a Dirichlet network of any depth. docs/deep-bound.md has the theorem and proof."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from infocurves._support import Floats
from infocurves.bounds import optimise
from infocurves.bounds.forms import log_expm1, softplus
from infocurves.dirichlet.mean import mean_distinct
from infocurves.processes import DirichletNetwork, DirichletProcessNetwork
from infocurves.processes.dirichlet_network import row_square

# Every whole number up to 100, and then steps of 1%, past what any ε that we accept can need.
_DRAWS = np.unique(np.floor(1.01 ** np.arange(34000)))
_LOG_STEPS = np.r_[0:8:0.5]  # ln(1 + places in that list), past the fewest draws that would do
_TILTS = np.linspace(-0.25, 1.25, 7)  # a block's budget goes as its rows to such a power


class Code(NamedTuple):
    """How a block is described, at each budget. With no draws, it is not described at all."""

    rate: Floats
    draws: Floats
    blur: Floats
    names_units: NDArray[np.bool_]


@dataclass(frozen=True)
class Blocks:
    """What the bound needs of a teacher. `log_snr` is ln(E f²/σ²)."""

    dim: int
    concentration: float
    width: int | None
    count: int
    log_snr: float

    @classmethod
    def of(cls, process: DirichletNetwork | DirichletProcessNetwork) -> "Blocks":
        if isinstance(process, DirichletProcessNetwork):
            width, count, gain = None, 1, 1.0
        else:
            width, count, gain = process.layer_sizes[1], process.blocks, process._gain.value
        square = row_square(process.concentration, width)
        log_square = math.log(square / 2) + (count - 1) * math.log(gain**2 * square / 4)
        log_snr = log_square - 2 * math.log(process.noise_std)
        return cls(process.dim, process.concentration, width, count, log_snr)

    @property
    def row_square(self) -> float:
        return row_square(self.concentration, self.width)

    @property
    def free_from(self) -> float:
        """The distortion of a proxy that says nothing."""
        return float(softplus(self.log_snr)) / 2

    def rate(self, epsilon: Floats) -> Floats:
        hidden, last = self.codes(epsilon.ravel())
        return self._total(hidden, last).reshape(epsilon.shape)

    def codes(self, epsilon: Floats) -> tuple[Code, Code]:
        """The best that we find for each hidden block, and for the last one, at each ε (n,)."""
        log_budget = np.minimum(log_expm1(2 * epsilon) - self.log_snr, 0)
        budget = np.exp(log_budget) * self.row_square

        def split(tilt: Floats) -> tuple[Code, Code]:
            weight = float(self.dim) ** tilt
            own = budget / (1 + (self.count - 1) * weight)
            last = self.code(1, own)
            return self.code(self.dim, own * weight) if self.count > 1 else last, last

        tilt = np.zeros(1)
        if self.count > 1:
            tilt, _ = optimise.minimise(lambda at: self._total(*split(at)), _TILTS, rounds=3)
        is_free = (log_budget == 0) | (epsilon >= self.free_from)
        hidden, last = (
            Code(*(np.where(is_free, np.zeros_like(part), part) for part in code))
            for code in split(tilt)
        )
        return hidden, last

    def layer_rate(self, outputs: int, epsilon: Floats) -> Floats:
        """Of one block with so many noisy outputs, and no ReLU on them."""
        share = np.exp(np.minimum(log_expm1(2 * epsilon / outputs) - self.log_snr, 0))
        return np.where(share < 1, self.code(outputs, share * self.row_square).rate, 0)

    def code(self, rows: int, budget: Floats) -> Code:
        """The best for a block whose e(m, η) must be within each budget."""
        flat, square = budget.ravel(), self.row_square
        missed = max(self.concentration - square, 0)  # M(1 − q)
        with np.errstate(divide="ignore"):
            first = np.searchsorted(_DRAWS, np.nan_to_num(missed / flat), side="right")

        def at(log_steps: Floats) -> Code:
            place = np.minimum(first + np.rint(np.expm1(log_steps)).astype(int), len(_DRAWS) - 1)
            floor = missed / _DRAWS[place]
            with np.errstate(divide="ignore", invalid="ignore"):
                blur = np.clip((flat - floor) / (square - floor), 0, 1)
                direction = -self.dim / 2 * np.log(np.where(flat > floor, blur, 0))
            distinct, counts, labels = (column[place] for column in self._table)
            own = rows * (counts + distinct * direction)
            shared = rows * (counts + labels) + self.revealed(rows, distinct) * direction
            return Code(np.minimum(own, shared), _DRAWS[place], blur, shared < own)

        best, _ = optimise.minimise(lambda log_steps: at(log_steps).rate, _LOG_STEPS, rounds=5)
        return Code._make(part.reshape(budget.shape) for part in at(best))

    def revealed(self, rows: int, distinct: Floats) -> Floats:
        """The mean number of units that any of the rows draws."""
        if self.width is None:
            return rows * distinct
        with np.errstate(divide="ignore"):
            return np.asarray(-self.width * np.expm1(rows * np.log1p(-distinct / self.width)))

    def _total(self, hidden: Code, last: Code) -> Floats:
        return last.rate + (self.count - 1) * hidden.rate if self.count > 1 else last.rate

    @property
    def _table(self) -> tuple[Floats, Floats, Floats]:
        return _row_costs(self.concentration, self.width)


def subset_nats(chosen: Floats, mean: Floats, among: Floats | int) -> Floats:
    """To name `chosen` of `among` things, in the code that expects `mean` of them."""
    from scipy.special import xlog1py, xlogy

    chance = np.minimum(mean / np.maximum(among, 1), 1)
    return np.asarray(-xlogy(chosen, chance) - xlog1py(among - chosen, -chance))


@functools.lru_cache(maxsize=16)
def _row_costs(concentration: float, width: int | None) -> tuple[Floats, Floats, Floats]:
    """At each of the draws: D, the nats of a row's counts and signs, and those of its labels."""
    distinct = mean_distinct(_DRAWS, concentration, width)
    counts = distinct * math.log(2) + subset_nats(distinct - 1, distinct - 1, _DRAWS - 1)
    labels = subset_nats(distinct, distinct, width) if width else np.full(len(_DRAWS), np.inf)
    return distinct, counts, labels
