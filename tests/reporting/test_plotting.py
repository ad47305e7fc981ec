import dataclasses
import io

import numpy as np
import pytest

import infocurves as ic
from infocurves.reporting import style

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


def test_calls_on_one_axes_repeat_no_colour_and_keep_its_title(ax):
    ax.set_title("mine")
    ax.plot([2, 4], [1, 1])
    for _ in range(9):
        CURVE.plot(ax=ax)
    assert len({line.get_color() for line in ax.lines}) == 10
    assert ax.get_title() == "mine"


def test_one_size_gets_a_bar_and_a_centred_axis_that_later_lines_widen(ax):
    dataclasses.replace(CURVE, samples=[64], errors=np.array([[4.0], [6]])).plot(ax=ax)
    assert [bar.get_segments()[0][1, 1] for bar in ax.collections] == pytest.approx([4, 6])
    assert ax.get_xlim() == (32, 128)
    assert CURVE.plot(ax=ax).get_xlim()[0] < 2


def test_a_label_has_one_colour_and_one_legend_entry_across_panels():
    a, b = (style.curve_line(label, CURVE) for label in "ab")
    figure = style.figure([style.Panel("", [a, b], "y"), style.Panel("", [b], "y")])
    assert figure.axes[1].lines[0].get_color() == figure.axes[0].lines[1].get_color()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["a", "b"]
