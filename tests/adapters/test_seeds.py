"""Each part of a learner has its own seed, and nothing of the user's changes."""

import copy
import pickle
import types

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import BaggingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

import infocurves as ic
from infocurves.learners import AdamNetwork

LINEAR = ic.processes.Linear(dim=3, noise_std=0.1)
SEEDS = []


def curve(learner, trials=2):
    return ic.learning_curve(LINEAR, learner, 24, trials=trials, rng=0).errors


class Noting(RegressorMixin, BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, x, y):
        SEEDS.append(int(self.random_state))
        self.fitted_ = True
        return self

    def predict(self, x):
        return np.zeros(len(x))


class Clones(Noting):
    def __init__(self, member, copier):
        self.member, self.copier = member, copier

    def fit(self, x, y):
        self.members_ = [self.copier(self.member).fit(x, y) for _ in range(3)]
        return self


def voting(member, count):
    return VotingRegressor([(str(i), member) for i in range(count)])


def seeds_of(learner):
    SEEDS.clear()
    curve(learner)
    return SEEDS.copy()


@pytest.mark.parametrize(
    ("learner", "fits"),
    [
        (voting(Noting(), 5), 5),
        (voting(make_pipeline(StandardScaler(), voting(Noting(), 2)), 2), 4),
        (Clones(Noting(), clone), 3),
        (Clones(Clones(voting(Noting(), 2), copy.deepcopy), clone), 18),
    ],
)
def test_equal_members_get_seeds_of_their_own(learner, fits):
    seeds = seeds_of(learner)
    assert len(set(seeds)) == len(seeds) == 2 * fits
    assert seeds == seeds_of(learner)


def test_a_lone_part_has_the_trials_seed_and_a_given_seed_stays():
    assert seeds_of(make_pipeline(StandardScaler(), Noting())) == seeds_of(Noting())
    assert seeds_of(voting(Noting(7), 2)) == [7] * 4


def test_a_vote_of_unseeded_trees_is_as_good_as_one_of_seeded_trees():
    seeded = VotingRegressor([(str(i), ExtraTreeRegressor(random_state=i)) for i in range(5)])
    ours, theirs, one = (
        curve(each, 12).mean()
        for each in (voting(ExtraTreeRegressor(), 5), seeded, ExtraTreeRegressor())
    )
    assert abs(ours - theirs) < (one - theirs) / 3


def test_bagging_seeds_each_of_our_learners():
    seeds = []

    class Adam(AdamNetwork):
        def fit(self, x, y):
            seeds.append(self._rng)
            return super().fit(x, y)

    curve(BaggingRegressor(Adam(width=2, max_epochs=1), 3), 1)
    assert len(set(seeds)) == 3


@pytest.mark.parametrize("inner", [ExtraTreeRegressor(), AdamNetwork(width=2, max_epochs=1)])
@pytest.mark.parametrize("wrap", [lambda frozen: frozen, make_pipeline, lambda f: voting(f, 2)])
def test_a_frozen_estimator_is_neither_changed_nor_fitted(inner, wrap):
    batch = LINEAR.sample(1, 30, rng=1)
    fitted = clone(inner).fit(batch.x[0], batch.y[0])
    frozen = FrozenEstimator(fitted)
    before = pickle.dumps(frozen)
    np.testing.assert_allclose(curve(wrap(frozen)), curve(lambda x, y: fitted.predict))
    assert pickle.dumps(frozen) == before


class MockGpu:
    """Its state is a seed and a count of draws. Before it starts, a seed only waits."""

    def __init__(self, torch, monkeypatch):
        self.has_started, self.state = False, (None, 0)
        for name, value in {
            "is_initialized": lambda: self.has_started,
            "device_count": lambda: 1,
            "manual_seed_all": self.seed,
            "get_rng_state": lambda device: self.state,
            "set_rng_state": lambda state, device: setattr(self, "state", state),
            "default_generators": [
                types.SimpleNamespace(manual_seed=self.seed, initial_seed=lambda: self.state[0])
            ],
        }.items():
            monkeypatch.setattr(torch.cuda, name, value)

    def seed(self, seed):
        self.state = seed, 0

    def draw(self):
        self.has_started, self.state = True, (self.state[0], self.state[1] + 1)
        return np.random.default_rng(self.state).normal()


def test_a_mock_gpu_is_seeded_and_keeps_the_users_seed(monkeypatch):
    torch = pytest.importorskip("torch")
    gpu = MockGpu(torch, monkeypatch)
    torch.manual_seed(7)
    curve(Noting())
    ic.prompt_curve(LINEAR, lambda x, y: 0 * y, 2, trials=2)
    ic.sequential_curve(ic.processes.BinaryAR(dim=2, order=1), lambda *_: 0.5, 2, trials=2)
    assert (gpu.has_started, gpu.state) == (False, (7, 0))

    def on_gpu(x, y):
        return lambda x, guess=gpu.draw(): np.full(len(x), guess)  # noqa: B008

    starting = curve(on_gpu)
    assert (gpu.has_started, gpu.state) == (True, (7, 0))
    gpu.draw()
    np.testing.assert_array_equal(curve(on_gpu), starting)
    assert gpu.state == (7, 1)
