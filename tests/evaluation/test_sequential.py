import numpy as np
import pytest
from scipy.special import rel_entr

import infocurves as ic

AR = ic.processes.BinaryAR(dim=3, order=2)
TASKS = ic.processes.LinearRepresentation(classes=4, rank=2, tasks=3)


def pooled(earlier_tasks, prefix):
    counts = 1 + np.bincount(prefix, minlength=4) + np.bincount(earlier_tasks.ravel(), minlength=4)
    return counts / counts.sum()


def embedded(earlier_tasks, prefix, embeddings):
    return 0.5 + 0.4 * embeddings[prefix[-1], 0]


@pytest.mark.parametrize("metric", ["final", "average"])
def test_errors_follow_the_definition(metric):
    sizes = [9, 2, 5]
    tasks, bits = TASKS.sample(2, 10, rng=0), AR.sample(2, 10, rng=0)

    def task_error(i, size, t):
        guess = pooled(tasks.y[i, :-1, :size], tasks.y[i, -1, :t])
        return rel_entr(tasks.mean[i, -1, t], guess).sum()

    def bit_error(i, size, t):
        guess = embedded(None, np.r_[bits.start[i], bits.y[i, :t]], bits.teachers[i].embeddings)
        return rel_entr(bits.mean[i, t], guess) + rel_entr(1 - bits.mean[i, t], 1 - guess)

    for process, predictor, error in ((TASKS, pooled, task_error), (AR, embedded, bit_error)):
        curve = ic.sequential_curve(process, predictor, sizes, trials=2, metric=metric, rng=0)
        for i, j in np.ndindex(2, 3):
            positions = [sizes[j]] if metric == "final" else range(sizes[j])
            expected = np.mean([error(i, sizes[j], t) for t in positions])
            assert curve.errors[i, j] == pytest.approx(expected)


def test_a_predictor_gets_its_own_copies_in_one_pass():
    seen = []

    def vandal(earlier_tasks, prefix):
        assert prefix.base is None
        assert earlier_tasks.base is None
        seen.append(prefix.tolist())
        prefix[:] = 7
        return [0.5, 0.5]

    ic.sequential_curve(AR, vandal, [3, 6], trials=1, metric="average", rng=0)
    batch = AR.sample(1, 6, rng=0)
    assert seen == [[*batch.start[0], *batch.y[0, :t]] for t in range(6)]


@pytest.mark.parametrize(
    ("answer", "error", "named"),
    [
        ([0.2, 0.3, 0.5], ValueError, "shape"),
        ([0.7, 0.7], ValueError, "sum to 1"),
        ([-1, 2], ValueError, "softmax"),
        (1.5, ValueError, "from 0 to 1"),
        ([np.nan, 1], ValueError, "finite"),
        (None, TypeError, "real numbers"),
        ([0, 1], ic.DivergedError, "smooth"),
    ],
)
def test_bad_probabilities(answer, error, named):
    with pytest.raises(error, match=named):
        ic.sequential_curve(AR, lambda earlier, prefix: answer, 4, rng=0)


def test_bad_arguments():
    with pytest.raises(TypeError, match="process must emit tokens"):
        ic.sequential_curve(ic.processes.Logistic(dim=2), pooled, 4)
    with pytest.raises(TypeError, match="predictor must be a function"):
        ic.sequential_curve(AR, "bayes", 4)


@pytest.mark.parametrize(
    ("process", "kind", "learner"),
    [
        (TASKS, "test_sequential:pooled", pooled),
        (AR, "test_sequential:embedded", embedded),
        (TASKS, "bayes", "bayes"),
    ],
)
@pytest.mark.filterwarnings("ignore::infocurves.WideBracketWarning")
def test_sweeps_equal_curves(tmp_path, process, kind, learner):
    table = {"kind": process.kind} | vars(process)
    ic.sweep({"trials": 2, "samples": 6, "process": table, "learner": kind}, tmp_path / "a.db")
    rows = ic.load(tmp_path / "a.db").sort_values("trial")
    curve = ic.learning_curve(process, learner, 6, trials=2, rng=0)
    np.testing.assert_allclose(rows["error"], curve.errors[:, 0])


def test_a_pytorch_module_is_scored_without_dropout_and_left_as_it_was():
    torch = pytest.importorskip("torch")

    class Model(torch.nn.Dropout):
        def forward(self, earlier_tasks, prefix):
            return 0.3 + super().forward(torch.tensor(0.1, dtype=torch.float64))

    model = Model()
    found = ic.sequential_curve(AR, model, 4, trials=3, rng=0)
    expected = ic.sequential_curve(AR, lambda *_: 0.4, 4, trials=3, rng=0)
    np.testing.assert_allclose(found.errors, expected.errors)
    assert model.training
