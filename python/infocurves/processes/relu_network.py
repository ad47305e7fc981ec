"""ReLU networks with independent Gaussian weights."""

from dataclasses import dataclass

from infocurves import _core
from infocurves._support import checks
from infocurves.processes.network import NetworkProcess, checked_noise


@dataclass(frozen=True, kw_only=True)
class ReluNetwork(NetworkProcess):
    """A ReLU network with independent N(0, 1/fan-in) weights and a linear last layer.

    Args:
        dim: Input dimension d.
        width: Units N in each hidden layer.
        noise_std: Standard deviation σ of the output noise.
        hidden_layers: Number of hidden layers, L − 1.
        bias: Give x a constant 1, so that the first layer has a bias and fan-in d + 1.
    """

    kind = "relu-network"
    _family = "gaussian-network"

    dim: int
    width: int
    noise_std: float
    hidden_layers: int = 1
    bias: bool = True

    def __post_init__(self) -> None:
        self._set(
            dim=checks.units("dim", self.dim),
            width=checks.units("width", self.width),
            noise_std=checked_noise(self.noise_std),
            hidden_layers=checks.integer(
                "hidden_layers", self.hidden_layers, most=checks.MOST_LAYERS
            ),
            bias=checks.boolean("bias", self.bias),
        )

    @property
    def layer_sizes(self) -> list[int]:
        """The inputs, the units of each hidden layer, and the one output."""
        return [self.dim, *[self.width] * self.hidden_layers, 1]

    def _native(self) -> _core.IidProcess:
        form = _core.Activation.relu, self.describe().likelihood._native()
        return _core.GaussianNetwork(
            self._input_law.native(), self.layer_sizes, *form, self.bias, 1
        )
