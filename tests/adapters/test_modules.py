"""PyTorch modules, on each path that calls one: their arguments and their modes."""

import copy
import functools
import types

import numpy as np
import pytest

import infocurves as ic

torch = pytest.importorskip("torch")
nn = torch.nn

LINEAR, LOGISTIC = ic.processes.Linear(dim=3, noise_std=0.5), ic.processes.Logistic(dim=3)
BITS = ic.processes.BinaryAR(dim=3, order=2)


def curve(predictor, process=LINEAR, **options):
    return ic.learning_curve(process, lambda x, y: predictor, 8, trials=2, rng=0, **options).errors


def module_with(net=None, **methods):
    module = type("Mine", (nn.Module,), methods)()
    module.net = net
    return module


def forward(self, x, return_std: bool = False):
    return (x[:, 0], 1 + x[:, 1].abs()) if return_std else x[:, 0]


class Scriptable(nn.Module):
    def forward(self, x, return_std: bool = True):
        return x[:, 0], 1 + x[:, 1].abs()


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    "build",
    [
        lambda: module_with(forward=forward),
        lambda: module_with(forward=forward).forward,
        lambda: module_with(predict=forward),
        lambda: module_with(predict=forward).predict,
        lambda: module_with(forward=forward, predict=lambda self, x, **more: self(x, **more)),
        lambda: nn.DataParallel(module_with(forward=forward)),
        lambda: torch.jit.script(Scriptable()),
    ],
)
def test_a_modules_spread_is_scored(build):
    expected = curve(lambda x, return_std: (x[:, 0], 1 + abs(x[:, 1])), metric="final")
    np.testing.assert_allclose(curve(build(), metric="final"), expected, rtol=1e-5)


def test_a_model_of_prompts_is_asked_for_its_spread():
    def answer(self, x, y, return_std=False):
        return (0 * y, 0 * y + 2) if return_std else 0 * y

    model = module_with(forward=answer)
    found, expected = (
        ic.prompt_curve(LINEAR, each, 3, trials=4, metric="final", rng=0).errors
        for each in (model, lambda x, y: (0 * y, 0 * y + 2))
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_every_method_gets_tensors_on_the_modules_device(device):
    seen = set()

    def noting(name, answer):
        def method(self, *given):
            tensors = [each for each in given if not isinstance(each, int)]
            seen.update((name, each.dtype, each.device.type) for each in tensors)
            return answer(given[0])

        return method

    net = nn.Linear(1, 1, dtype=torch.float16, device=device).eval()
    module = module_with(
        net,
        fit=noting("fit", lambda x: None),
        predict=noting("predict", lambda x: np.zeros(len(x))),
        predict_proba=noting("predict_proba", lambda x: np.full(len(x), 0.5)),
        sample_proba=noting("sample_proba", lambda x: np.full((2, len(x)), 0.5)),
    ).eval()
    for process, metric in [(LINEAR, None), (LOGISTIC, None), (LOGISTIC, "joint")]:
        ic.learning_curve(process, module, 20, trials=1, metric=metric, rng=0)
    note = noting("forward", lambda _: 0.5)
    model = module_with(
        net, forward=lambda s, earlier, prefix, embeddings: note(s, prefix, embeddings)
    )
    ic.sequential_curve(BITS, model, 3, trials=1)
    floats = {"fit", "predict", "predict_proba", "sample_proba", "forward"}
    assert seen == {(name, torch.float16, device) for name in floats} | {
        (name, torch.int64, device) for name in ("fit", "forward")
    }


def test_a_module_may_convert_arrays_itself():
    module = module_with(predict=lambda self, x: torch.from_numpy(x)[:, 0])
    np.testing.assert_array_equal(curve(module), curve(lambda x: x[:, 0]))
    model = module_with(forward=lambda self, earlier, prefix: 0.3 + 0.1 * prefix.astype(int)[-1])
    found, expected = (
        ic.sequential_curve(BITS, each, 4, trials=3, rng=0).errors
        for each in (model, lambda earlier, prefix: 0.3 + 0.1 * prefix[-1])
    )
    np.testing.assert_array_equal(found, expected)
    for convert in (torch.from_numpy, torch.relu):
        with pytest.raises(IndexError, match="out of bounds"):
            curve(module_with(predict=lambda self, x, convert=convert: convert(x)[:, 7]))


class Merging(nn.Linear):
    """Like LoRA, it works otherwise once `train(False)` has run."""

    is_merged = False

    def train(self, mode=True):
        self.is_merged = not mode
        return super().train(mode)


def network():
    torch.manual_seed(0)
    return nn.Sequential(Merging(3, 8), nn.BatchNorm1d(8), nn.Dropout(), Merging(8, 1))


def as_function(net):
    return lambda x: net(torch.as_tensor(x).float())


def on_prompts(net):
    return lambda x, y: as_function(net)(x.reshape(-1, 3)).reshape(y.shape)


def on_tokens(net):
    return lambda earlier, prefix: as_function(net)(np.outer([1, 2], prefix[-3:]))[0].sigmoid()


PATHS = {
    "module": curve,
    "closure": lambda net: curve(as_function(net)),
    "object": lambda net: curve(types.SimpleNamespace(predict=as_function(net))),
    "partial": lambda net: curve(functools.partial(lambda n, x: as_function(n)(x), net)),
    "prompts": lambda net: ic.prompt_curve(LINEAR, on_prompts(net), 3, trials=2, rng=0).errors,
    "tokens": lambda net: ic.sequential_curve(BITS, on_tokens(net), 3, trials=2, rng=0).errors,
}


@pytest.mark.parametrize("path", PATHS)
def test_a_module_in_mid_training_is_evaluated_and_left_as_it_was(path):
    net = network()
    net[3].eval()
    expected = PATHS[path](copy.deepcopy(net).eval())
    np.testing.assert_array_equal(PATHS[path](net), expected)
    assert [each.training for each in net] == [True, True, True, False]
    assert (net[0].is_merged, net[3].is_merged) == (False, True)
    assert net[1].num_batches_tracked == 0
    assert not any(each._forward_pre_hooks for each in net.modules())


def test_a_module_may_keep_its_own_dropout_on():
    def train(self, mode=True):
        nn.Module.train(self, mode).net.train()

    def forward(self, x):
        assert (self.training, self.net.training) == (False, True)
        return x[:, 0]

    module = module_with(nn.Dropout(), train=train, forward=forward)
    np.testing.assert_allclose(curve(module), curve(lambda x: x[:, 0]), rtol=1e-5)


def test_a_module_whose_train_is_a_training_loop():
    net = network()
    module = module_with(net, train=lambda self, x, y: None, forward=lambda self, x: self.net(x))
    np.testing.assert_array_equal(curve(as_function(module)), curve(copy.deepcopy(net).eval()))
    assert all(each.training for each in module.modules())


def test_modes_are_restored_after_a_failure():
    net = network()
    with pytest.raises(ZeroDivisionError):
        curve(module_with(net, forward=lambda self, x: 1 / 0))
    assert net.training
    assert not net[0].is_merged


def looped(net, x):
    return torch.stack([net(x)[:, 0] for _ in range(8)])


def batched(net, x):
    return net(x.repeat(8, 1)).reshape(8, -1)


DRAWING = {
    "sample_proba": (LOGISTIC, "joint", lambda passes: passes.sigmoid()),
    "predict": (LINEAR, "final", lambda passes: (passes.mean(0), 1 + passes.std(0))),
    "predict_proba": (LOGISTIC, "final", lambda passes: (9 * passes).sigmoid().mean(0)),
}


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize(
    ("method", "passes"),
    [(name, looped) for name in DRAWING] + [("sample_proba", batched), ("predict", batched)],
)
def test_dropout_stays_on_for_a_model_that_draws_on_it(method, passes, is_wrapped):
    (process, metric, answer), net, modes = DRAWING[method], network(), []

    def ask(self, x, draws=None, return_std=False):
        modes.append((net[2].training, net[1].training))
        return answer(passes(net, torch.as_tensor(x).float()))

    predictor = (
        type("Mine", (), {method: ask})() if is_wrapped else module_with(net, **{method: ask})
    )
    curve(predictor, process, metric=metric)
    assert modes[-1] == (True, False)
    assert all(each.training for each in net)
    assert net[1].num_batches_tracked == 0


def test_draws_from_dropout_give_the_joint_error_of_their_mixture():
    def sample_proba(self, x, draws):
        return (0.1 + 0.4 * self.net(torch.ones(draws, 1))).expand(-1, len(x))

    found = curve(module_with(nn.Dropout(), sample_proba=sample_proba), LOGISTIC, metric="joint")
    two = types.SimpleNamespace(sample_proba=lambda x, draws: np.tile([[0.1], [0.9]], len(x)))
    np.testing.assert_allclose(found, curve(two, LOGISTIC, metric="joint"), rtol=0.02)


def test_dropout_is_off_for_an_ensemble_and_for_a_learned_noise():
    def sample_proba(self, x, draws):
        return torch.stack([(self.net(x)[:, 0] + shift).sigmoid() for shift in (0, 1)])

    def predict(self, x, return_std):
        return self.net(x), torch.ones(len(x))

    module = module_with(network(), sample_proba=sample_proba, predict=predict)
    for process, metric in [(LOGISTIC, "joint"), (LINEAR, "final")]:
        expected = curve(copy.deepcopy(module).eval(), process, metric=metric)
        np.testing.assert_array_equal(curve(module, process, metric=metric), expected)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_fit_has_gradients_in_the_midst_of_a_validation(mode):
    def train(x, y):
        net = nn.Linear(3, 1, dtype=torch.float64)
        (net(torch.tensor(x))[:, 0] @ torch.tensor(y)).backward()
        net.weight.data = net.weight.grad / len(x)
        return net

    expected = ic.learning_curve(LINEAR, train, 8, trials=2, rng=0)
    with mode():
        found = ic.learning_curve(LINEAR, train, 8, trials=2, rng=0)
    np.testing.assert_array_equal(found.errors, expected.errors)


def test_a_missing_batch_first_is_named():
    def recur(self, x, y):
        return self.net(y.roll(1, 1)[..., None] * (torch.arange(y.shape[1]) > 0)[:, None])[0]

    def attend(self, x, y):
        return self.net(x, x, x, attn_mask=torch.ones(y.shape[1], y.shape[1]).triu(1).bool())[0]

    torch.manual_seed(0)
    with pytest.raises(ValueError, match=r"prompts affect each other.*batch_first"):
        ic.prompt_curve(LINEAR, module_with(nn.GRU(1, 1), forward=recur), 5, rng=0)
    with pytest.raises(RuntimeError, match="batch_first=True"):
        ic.prompt_curve(LINEAR, module_with(nn.MultiheadAttention(3, 1), forward=attend), 5, rng=0)
    assert ic.prompt_curve(LINEAR, module_with(nn.GRU(1, 1, batch_first=True), forward=recur), 5)
