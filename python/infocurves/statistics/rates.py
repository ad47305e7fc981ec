"""Two ends for a rate-distortion function, from informations and from proxies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infocurves._support import Floats, Ints


class Proxy(NamedTuple):
    """Each trial's rate and distortion, (trials,). Their means are a point on or above H(ε)."""

    rate: Floats
    distortion: Floats


def lower_rates(information: Floats, samples: Floats, epsilon: Floats) -> tuple[Floats, Floats]:
    """Each trial's I(T) − Tε, (trials, targets), and the T that is best in the mean.

    A trial's T, which may be 0, is chosen on the other trials: a maximum over its own noisy
    estimates would be biased high.
    """
    sizes = np.r_[0, samples]
    gains = np.c_[np.zeros(len(information)), information][:, None] - epsilon[:, None] * sizes
    picks = (gains.sum(axis=0) - gains).argmax(axis=-1)
    chosen = np.take_along_axis(gains, picks[..., None], axis=-1)[..., 0]
    return chosen, sizes[gains.mean(axis=0).argmax(axis=-1)]


def first_within(proxies: Sequence[Proxy], epsilon: Floats) -> Ints:
    """For each target, the first proxy whose distortion is at most that, or their number."""
    means = np.array([proxy.distortion.mean() for proxy in proxies] + [-np.inf])
    return np.asarray((means <= epsilon[:, None]).argmax(axis=1))


def upper_rates(proxies: Sequence[Proxy], epsilon: Floats) -> Floats:
    """(trials, targets), on the chord between the two proxies around each ε, as H is convex.

    The proxies go from coarse to fine, and that order chooses them: the lowest of several noisy
    chords would be biased low. Each trial carries its distortions' noise along the chord.
    """
    rates = np.full((len(proxies[0].rate), len(epsilon)), np.inf)
    for column, at in enumerate(first_within(proxies, epsilon)):
        if at == len(proxies):
            continue
        fine, coarse = proxies[at], proxies[max(at - 1, 0)]
        span = coarse.distortion.mean() - fine.distortion.mean()
        if not 0 < span < np.inf or fine.rate.mean() < coarse.rate.mean():
            rates[:, column] = fine.rate
            continue
        share = (epsilon[column] - fine.distortion.mean()) / span
        rate, distortion = ((1 - share) * a + share * b for a, b in zip(fine, coarse, strict=True))
        slope = (fine.rate.mean() - coarse.rate.mean()) / span
        rates[:, column] = rate + slope * (distortion - epsilon[column])
    return rates


def with_one_spread(errors: Floats) -> Floats:
    """From point predictions' errors to those with one shared variance: ½ ln(1 + 2·mean).

    The trials keep their noise, to first order.
    """
    mean = errors.mean()
    return np.asarray(np.log1p(2 * mean) / 2 + (errors - mean) / (1 + 2 * mean))
