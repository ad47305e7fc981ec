import dataclasses
import io

import numpy as np
import pytest

import infocurves as ic

CURVE = ic.Curve(
    samples=np.array([8, 2, 4]),
    errors=np.array([[1.0, 4, 2], [1.2, 6, 3]]),
    metric="plugin",
    seed=0,
    label=r"_cost in $\oops$",
)


def test_a_plot_is_log_log_labelled_and_banded(ax):
    assert CURVE.sample_complexity(2).plot(ax=ax) is ax
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("samples T", "error (nats)")
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[2, 5], [4, 2.5], [8, 1.1]])
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(6)
    assert "(plugin)" in ax.get_legend().get_texts()[0].get_text()
    ax.figure.savefig(io.BytesIO())  # would fail if the label were read as mathematics


def test_mixed_metrics_warn(ax):
    with pytest.warns(UserWarning, match="final, plugin"):
        ic.plot(CURVE, dataclasses.replace(CURVE, metric="final"), ax=ax)


def test_a_bound_at_one_size_is_visible(ax):
    ic.bounds.error(ic.processes.Logistic(dim=2), 8).plot(ax=ax)
    assert ax.lines[0].get_marker() != "None"
