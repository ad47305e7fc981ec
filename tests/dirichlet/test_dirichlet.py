"""Distinct counts against high-precision arithmetic, exact fractions and NumPy's sampler."""

import itertools
import math
import pickle
import signal
import tracemalloc
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from infocurves.dirichlet import expected_unique, unique_counts, unique_pmf
from infocurves.dirichlet.mean import mean_distinct


def powers_of_ten(least, most):
    return st.floats(least, most).map(lambda exponent: 10.0**exponent)


def precise_mean(draws, concentration, categories, digits=120):
    with mpmath.workdps(digits):
        n, k = mpmath.mpf(draws), mpmath.mpf(concentration)
        if categories is None:
            return float(k * (mpmath.digamma(k + n) - mpmath.digamma(k)))
        rest, log = k - k / categories, mpmath.loggamma
        return float(-categories * mpmath.expm1(log(rest + n) - log(rest) - log(k + n) + log(k)))


@pytest.mark.parametrize(
    ("draws", "concentration", "categories", "mean"),
    [
        (100, 2, None, 8.39455701548),
        (100, 2, 100, 8.06359781178),
        (1000, 10, None, 46.6545788957),
        (100, 10, 100, 21.7216835823),
        (10**9, 5, None, 96.0857408651),
        (5, 1e12, None, 4.99999999999),
    ],
)
def test_reference_means(draws, concentration, categories, mean):
    assert expected_unique(draws, concentration, categories) == pytest.approx(mean, rel=1e-9)


@pytest.mark.parametrize("categories", [10**18, 1e300, math.inf])
def test_log_gamma_differences_do_not_cancel(categories):
    assert expected_unique(100, 2, categories) == pytest.approx(8.39455701548, rel=1e-11)


@given(
    powers_of_ten(0, 18).map(int),
    powers_of_ten(-12, 24),
    st.none() | powers_of_ten(0.31, 24).map(int),
)
def test_the_mean_matches_mpmath(draws, concentration, categories):
    exact = precise_mean(draws, concentration, categories)
    assert expected_unique(draws, concentration, categories) == pytest.approx(exact, rel=1e-13)


@pytest.mark.parametrize("categories", [None, 2, 1e30])
def test_the_unchecked_mean_holds_for_real_and_extreme_arguments(categories):
    for draws, concentration in itertools.product([1, 1.5, 1e300], [1e-30, 0.3, 1e300]):
        exact = precise_mean(draws, concentration, categories, 400)
        assert mean_distinct(draws, concentration, categories) == pytest.approx(exact, rel=1e-13)


def test_the_mean_keeps_the_shape_of_draws():
    means = expected_unique([[0, 1], [2, 2]], 3)
    np.testing.assert_allclose(means, [[0, 1], [1.75, 1.75]], rtol=1e-14)
    assert isinstance(expected_unique(7, 3), float)
    assert expected_unique(10**18, 3, 1) == 1


def test_the_pmf_matches_a_sum_over_all_sequences():
    draws, concentration, categories = 5, Fraction(3, 2), 4
    exact = [Fraction(0)] * 5
    for sequence in itertools.product(range(categories), repeat=draws):
        exact[len(set(sequence))] += math.prod(
            (concentration / categories + sequence[:i].count(each)) / (concentration + i)
            for i, each in enumerate(sequence)
        )
    np.testing.assert_allclose(unique_pmf(5, 1.5, 4), np.array(exact, float), rtol=1e-14)


def test_the_pmf_matches_stirling_numbers_far_into_its_tail():
    exact = [abs(mpmath.stirling1(120, k)) * 2**k / mpmath.rf(2, 120) for k in range(121)]
    np.testing.assert_allclose(unique_pmf(120, 2), np.array(exact, float), rtol=1e-12)


@given(st.integers(0, 2000), powers_of_ten(-300, 300) | powers_of_ten(-2, 4), st.data())
def test_the_pmf_sums_to_one_and_has_the_exact_mean(draws, concentration, data):
    categories = data.draw(st.none() | powers_of_ten(0, 18).map(int))
    pmf = unique_pmf(draws, concentration, categories)
    assert pmf.min() >= 0
    assert pmf.sum() == pytest.approx(1, rel=1e-11)
    mean = expected_unique(draws, concentration, categories)
    assert pmf @ np.arange(len(pmf)) == pytest.approx(mean, rel=1e-11)


def chi_square_p(counts, pmf):
    expected = len(counts) * pmf
    low, high = np.flatnonzero(expected >= 10)[[0, -1]]
    cells = np.clip(np.arange(len(pmf)), low, high) - low
    observed = np.bincount(np.clip(counts, low, high) - low, minlength=high - low + 1)
    return stats.chisquare(observed, np.bincount(cells, expected)).pvalue


@pytest.mark.parametrize(
    "urn",
    [
        (100, 2, None),
        (100, 10, 100),
        (2, 0.1, None),
        (3000, 0.05, None),
        (500, 3, 5),
        (200, 1e4, 150),
        (1000, 300, None),
        (10**5, 10, 10**5),
    ],
)
def test_simulated_counts_follow_the_pmf(urn):
    counts = unique_counts(*urn, trials=50_000, rng=0)
    assert chi_square_p(counts.counts, unique_pmf(*urn)) > 1e-3


def test_counts_from_explicit_weights_follow_the_pmf():
    rng = np.random.default_rng(0)
    counts = np.count_nonzero(rng.multinomial(60, rng.dirichlet([0.2] * 20, 20_000)), axis=1)
    assert chi_square_p(counts, unique_pmf(60, 4, 20)) > 1e-3


@pytest.mark.parametrize("urn", [(10**18, 5, None), (10**18, 0.01, None), (10**15, 3, 40)])
def test_huge_draws_have_the_exact_mean(urn):
    counts = unique_counts(*urn, trials=10_000, rng=1)
    assert abs(counts.mean - expected_unique(*urn)) < 4 * counts.stderr


@pytest.mark.parametrize(
    ("urn", "count"),
    [((0, 2), 0), ((1, 2), 1), ((10**18, 2, 1), 1), ((10**18, 1e-300), 1), ((50, 1e300), 50)],
)
def test_certain_counts(urn, count):
    assert set(unique_counts(*urn, trials=20, rng=0)) == {count}


@pytest.mark.threaded
def test_a_seed_fixes_each_trial_whatever_else_changes():
    first = unique_counts(1000, 10, trials=3000, threads=1)
    for threads in (2, 3):
        again = unique_counts(1000, 10.0, trials=4000, threads=threads, rng=first.seed)
        np.testing.assert_array_equal(again[:3000], first)
    assert (unique_counts(1100, 10, trials=3000, rng=first.seed).counts >= first.counts).all()


def test_the_result_is_an_array_a_table_and_a_plot(ax):
    calls = []
    result = unique_counts(100, 2, trials=50, rng=0, progress=lambda *call: calls.append(call))
    assert calls[-1] == (50, 50)
    assert np.asarray(result).dtype == np.int64
    assert np.mean(result) == result.mean == result.to_frame()["count"].mean()
    assert np.concatenate([result, result]).shape == (100,)
    assert np.var(result) == result.counts.var()
    assert result.stderr == pytest.approx(stats.sem(result.counts))
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert result.plot(ax=ax).lines[0].get_ydata().sum() == pytest.approx(1)


def test_no_array_grows_with_draws_or_categories():
    tracemalloc.start()
    unique_counts(10**15, 10, 10**15, trials=10, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


@pytest.mark.parametrize(
    "call", [lambda: unique_counts(10**11, 1e15, trials=2), lambda: unique_pmf(10**8, 5, 900)]
)
@pytest.mark.threaded
def test_an_interrupt_stops_a_long_call(call):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert unique_counts(1, 1, trials=1)[0] == 1


@pytest.mark.parametrize("function", [expected_unique, unique_counts, unique_pmf])
@pytest.mark.parametrize(
    ("name", "value"),
    [("draws", value) for value in (-1, 2.5, math.nan, 1e19, "7", True, None)]
    + [("concentration", value) for value in (0, -1, math.inf, math.nan, "2")]
    + [("categories", value) for value in (0, 2.5, math.nan, -math.inf, True)],
)
def test_bad_arguments_are_named(function, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        function(**{"draws": 10, "concentration": 2} | {name: value})


@pytest.mark.parametrize("function", [unique_counts, unique_pmf])
def test_endless_work_is_refused(function):
    with pytest.raises(ValueError, match="the limit is"):
        function(10**18, 1e18)
