"""One trial of the distinct count among n = 10⁵ draws from N = 10⁵ categories, at K = 10."""

import numpy as np

import infocurves as ic

DRAWS, CONCENTRATION, CATEGORIES = 10**5, 10, 10**5
GROUP = "distinct counts, n = N = 1e5, K = 10, per trial"


def check(counts):
    pmf = ic.dirichlet.unique_pmf(DRAWS, CONCENTRATION, CATEGORIES)
    mean = ic.dirichlet.expected_unique(DRAWS, CONCENTRATION, CATEGORIES)
    variance = pmf @ (np.arange(len(pmf)) - mean) ** 2
    assert abs(np.mean(counts) - mean) < 4 * np.sqrt(variance / len(counts))


def test_infocurves(measure):
    def ours():
        return ic.dirichlet.unique_counts(
            DRAWS, CONCENTRATION, CATEGORIES, trials=10_000, rng=0, threads=1, progress=False
        ).counts

    check(measure(GROUP, "infocurves", ours, units=10_000))


def test_numpy(measure):
    alpha = np.full(CATEGORIES, CONCENTRATION / CATEGORIES)

    def numpy():
        rng = np.random.default_rng(0)
        return [np.count_nonzero(rng.multinomial(DRAWS, rng.dirichlet(alpha))) for _ in range(30)]

    check(measure(GROUP, "NumPy dirichlet and multinomial", numpy, units=30))
