"""The constructions behind the bounds, simulated and shown beside what the bounds promise."""

from infocurves.proxies.blurred import blurred_units
from infocurves.proxies.distortion import ProxyDistortion
from infocurves.proxies.noise import gaussian_noise
from infocurves.proxies.redraw import redrawn_units
from infocurves.proxies.stability import LayerStability, layer_stability

__all__ = [
    "LayerStability",
    "ProxyDistortion",
    "blurred_units",
    "gaussian_noise",
    "layer_stability",
    "redrawn_units",
]
