import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import datasets, model_selection, naive_bayes

import infocurves as ic

RUNS = pd.DataFrame(
    {
        "samples": [10, 10, 10, 40, 40, 40, 160, 160],
        "trial": list("abcabcab"),
        "error": [0.5, 0.4, 0.45, 0.2, 0.3, 0.22, 0.1, 0.12],
    }
)


@given(st.permutations(range(len(RUNS))), st.booleans())
def test_rows_in_any_order_and_number_give_what_pandas_gives(order, is_named):
    frame = RUNS.iloc[order]
    curve = ic.Curve.from_frame(frame if is_named else frame.drop(columns="trial"))
    expected = RUNS.groupby("samples")["error"].agg(["mean", "sem", "size"])
    np.testing.assert_allclose(curve.to_frame()[["mean", "stderr", "trials"]], expected)


def test_it_keeps_its_own_unit(ax):
    curve = pickle.loads(pickle.dumps(ic.Curve.from_frame(RUNS, unit="error rate")))
    found = curve.sample_complexity(0.3)
    assert found.interval[0] < found.samples < 40
    assert found.plot(ax=ax).get_ylabel() == curve.unit == "error rate"
    assert "nats" not in repr(curve) + repr(found) + curve._repr_html_()


def test_numbers_as_text_and_whole_floats_count_as_numbers():
    typed = RUNS.astype({"samples": float, "error": str})
    np.testing.assert_array_equal(ic.Curve.from_frame(typed).mean, ic.Curve.from_frame(RUNS).mean)


def test_tables_pair_only_when_told_and_then_by_name():
    other = RUNS.assign(error=2 * RUNS["error"])[::-1]
    a, b = ic.Curve.from_frame(other), ic.Curve.from_frame(RUNS)
    assert not ic.compare(a, b).paired
    found = ic.compare(a, b, paired=True)
    np.testing.assert_allclose([found.low, found.high], 2)
    low, high = found.efficiency(0.35).interval
    assert 0 < low < found.efficiency(0.35).ratio < high
    with pytest.raises(ValueError, match="same trials at samples=160"):
        ic.compare(a, ic.Curve.from_frame(RUNS[:-1]), paired=True)


def changed(column, value):
    frame = RUNS.astype(object)
    frame.loc[4, column] = value
    return frame


def read(text):
    return pd.read_csv(io.StringIO(text))


def test_a_table_as_people_type_it():
    curve = ic.Curve.from_frame(read("Samples, Trial, Error \n4, a, 2\n,,\n8, a, 1\n"))
    assert (curve.samples.tolist(), curve.errors.tolist()) == ([4, 8], [[2, 1]])


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (changed("error", None), "'error' has no value in row 4"),
        (changed("trial", np.nan), "'trial' has no value in row 4"),
        (changed("error", "12%"), "got '12%' in row 4"),
        (changed("error", np.inf), "got inf in row 4"),
        (changed("error", "0,3"), "decimal"),
        (changed("error", -1), "negate"),
        (changed("samples", 0.5), "samples column"),
        (RUNS.assign(error=True), "got True"),
        (pd.concat([RUNS, RUNS[:1]]), "trial a at samples=10 twice"),
        (pd.concat([RUNS, RUNS]).drop(columns="trial"), "drop_duplicates"),
        (RUNS[:0], "at least one row"),
        (read("samples;error\n1;2\n"), "its sep"),
    ],
)
def test_a_bad_table_names_the_cause(frame, cause):
    with pytest.raises(ValueError, match=cause):
        ic.Curve.from_frame(frame)


@pytest.mark.parametrize("trial", [{}, {"trial": [0, 0, 1, 1, 2, 2]}])
@pytest.mark.parametrize("kinds", [list("aabbbb"), [0.1] * 2 + [0.01] * 4])
def test_two_learners_in_one_table_are_not_averaged_silently(kinds, trial):
    frame = pd.DataFrame({"samples": [4, 8] * 3, "error": range(1, 7), "model": kinds} | trial)
    with pytest.warns(UserWarning, match="column 'model'"):
        ic.Curve.from_frame(frame)


def test_rows_without_names_do_not_pair():
    curve = ic.Curve.from_frame(RUNS.drop(columns="trial"))
    with pytest.raises(ValueError, match="no trial column"):
        ic.compare(curve, curve, paired=True)


def test_three_runs_give_students_interval():
    errors = np.outer([4, 2, 1, 0.5], [0.97, 1, 1.03])
    low, high = ic.Curve.from_sklearn([10, 20, 40, 80], errors).sample_complexity(1.5).interval
    reach = stats.t.ppf(0.975, 2) * 0.03 / 3**0.5
    assert (low, high) == pytest.approx(40 / 1.5 * np.array([1 - reach, 1 + reach]))


def test_scikit_learns_curve():
    sizes, _, scores = model_selection.learning_curve(
        naive_bayes.GaussianNB(), *datasets.load_breast_cancer(return_X_y=True), cv=3
    )
    np.testing.assert_allclose(ic.Curve.from_sklearn(sizes, 1 - scores).mean, 1 - scores.mean(1))
    for errors, cause in ((-scores, "negate"), (scores.T, "shapes"), (scores * np.nan, "finite")):
        with pytest.raises(ValueError, match=cause):
            ic.Curve.from_sklearn(sizes, errors)
