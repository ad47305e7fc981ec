"""The default bracket, with 32 trials on every core."""

import pytest

import infocurves as ic


@pytest.mark.all_cores
@pytest.mark.parametrize(
    ("process", "width"),
    [
        (ic.processes.Logistic(dim=8), 0.03),
        (ic.processes.ReluNetwork(dim=4, width=4, noise_std=0.1), 0.10),
    ],
    ids=["logistic", "relu"],
)
def test_bracket(measure, process, width):
    def bracket():
        return ic.bayes_curve(process, 256, metric="average", trials=32, rng=0)

    curve = measure(f"bracket on I for {process} at T = 256", "32 trials", bracket, rounds=1)
    assert curve.upper - curve.lower < width * curve.lower


def test_transformer_bracket(measure):
    process = ic.processes.Transformer(vocabulary=8, dim=4, context=3, layers=2)

    def bracket():
        return ic.bayes_curve(process, 256, metric="average", trials=2, rng=0)

    assert measure("a transformer's bracket", "a trial", bracket, units=2, rounds=1).gap[0] < 0.25
