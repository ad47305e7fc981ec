"""The same work in PyTorch, JAX and BlackJAX. Each returns a function that does it."""

import numpy as np

import reference

RATE = 1e-3
BATCH = 64


def torch_steps(sizes, dense, x, y, steps):
    import torch

    torch.set_num_threads(1)
    batches = reference.batches(torch.tensor(x), torch.tensor(y[:, None]), BATCH)
    start = reference.layers_of(sizes, dense)
    linears = [torch.nn.Linear(layer.shape[1] - 1, len(layer)) for layer in start]
    model = torch.nn.Sequential(*[m for linear in linears for m in (linear, torch.nn.ReLU())][:-1])

    def run():
        for linear, layer in zip(linears, start, strict=True):
            linear.weight.data = torch.tensor(layer[:, :-1])
            linear.bias.data = torch.tensor(layer[:, -1])
        optimizer = torch.optim.Adam(model.parameters(), lr=RATE)
        for step in range(steps):
            inputs, targets = batches[step % len(batches)]
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(inputs), targets).backward()
            optimizer.step()
        return _dense((linear.weight.detach(), linear.bias.detach()) for linear in linears)

    return run


def jax_steps(sizes, dense, x, y, steps, fits=None, platform="cpu", activation="relu"):
    """`lax.scan` over batches, compiled ahead of time, under `vmap` if there are several fits."""
    import jax
    import jax.numpy as jnp

    def loss(layers, inputs, targets):
        for weight, bias in layers[:-1]:
            inputs = getattr(jax.nn, activation)(inputs @ weight + bias)
        weight, bias = layers[-1]
        if sizes[-1] > 1:
            logs = jax.nn.log_softmax(inputs @ weight + bias)
            return -jnp.mean(jnp.sum(logs * jax.nn.one_hot(targets, sizes[-1]), axis=1))
        return jnp.mean(((inputs @ weight + bias)[:, 0] - targets) ** 2)

    def fit(layers, inputs, targets):
        def step(state, index):
            layers, first, second = state
            batch = index % len(inputs)
            slope = jax.grad(loss)(layers, inputs[batch], targets[batch])
            first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, slope)
            second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, slope)
            root = jnp.sqrt(1 - 0.999 ** (index + 1.0))
            size = RATE * root / (1 - 0.9 ** (index + 1.0))
            layers = jax.tree.map(
                lambda w, m, v: w - size * m / (jnp.sqrt(v) + 1e-8 * root), layers, first, second
            )
            return (layers, first, second), None

        zeros = jax.tree.map(jnp.zeros_like, layers)
        return jax.lax.scan(step, (layers, zeros, zeros), jnp.arange(steps))[0][0]

    start = [(layer[:, :-1].T, layer[:, -1]) for layer in reference.layers_of(sizes, dense)]
    arguments = (start, x.reshape(-1, BATCH, sizes[0]), y.reshape(-1, BATCH))
    arguments = jax.tree.map(lambda a: np.stack([a] * fits) if fits else a, arguments)
    arguments = jax.device_put(arguments, jax.devices(platform)[0])
    compiled = jax.jit(jax.vmap(fit) if fits else fit).lower(*arguments).compile()

    def run():
        layers = jax.tree.map(np.asarray, compiled(*arguments))
        return _dense((w[-1].T, b[-1]) if fits else (w.T, b) for w, b in layers)

    return run


def _jax_network(latent, x, layers=1):
    """A ReLU teacher with d = N and a steady gain, from standard normal latents."""
    import jax

    size = x.shape[1]
    first = size * (size + 1)
    rows = latent[:first].reshape(size, -1) / (size + 1) ** 0.5
    hidden = jax.nn.relu(x @ rows[:, :-1].T + rows[:, -1])
    for weights in latent[first:-size].reshape(layers - 1, size, size):
        hidden = jax.nn.relu(hidden @ weights.T * (2 / size) ** 0.5)
    return hidden @ latent[-size:] / size**0.5


def _jax_log_likelihood(latent, x, y, noise_std, layers=1):
    return -((_jax_network(latent, x, layers) - y) ** 2).sum() / (2 * noise_std**2)


def jax_gradient(latent, x, y, noise_std):
    import jax

    arguments = jax.device_put((latent.astype(np.float32), x, y, noise_std))
    compiled = jax.jit(jax.value_and_grad(_jax_log_likelihood)).lower(*arguments).compile()
    return lambda: jax.block_until_ready(compiled(*arguments))


def _compiled_mean(tuned, layers, x, y, fresh, noise_std, draws, thinning=1):
    """From a prior draw, `tuned` gives a state and a move. The mean is over `draws` more states."""
    import jax

    def log_density(latent):
        return _jax_log_likelihood(latent, x, y, noise_std, layers) - latent @ latent / 2

    def mean(key):
        first, second, third = jax.random.split(key, 3)
        size = x.shape[1]
        state, move = tuned(
            log_density, jax.random.normal(first, (size * (layers * size + 2),)), second
        )

        def draw(state, keys):
            state, _ = jax.lax.scan(lambda state, key: (move(key, state)[0], None), state, keys)
            return state, _jax_network(state.position, fresh, layers)

        return jax.lax.scan(draw, state, jax.random.split(third, (draws, thinning)))[1].mean(axis=0)

    key = jax.random.key(0)
    compiled = jax.jit(mean).lower(key).compile()
    return lambda: np.asarray(compiled(key))


def nuts_mean(layers, x, y, fresh, noise_std, iterations):
    """Half of the iterations adapt the step and a diagonal mass."""
    import blackjax

    def tuned(log_density, start, key):
        warmup = blackjax.window_adaptation(blackjax.nuts, log_density)
        (state, settings), _ = warmup.run(key, start, num_steps=iterations // 2)
        return state, blackjax.nuts(log_density, **settings).step

    return _compiled_mean(tuned, layers, x, y, fresh, noise_std, iterations // 2)


def mclmc_mean(layers, x, y, fresh, noise_std, iterations):
    """Half of the iterations burn in, and adapt the step, the memory and a diagonal mass."""
    import blackjax
    import jax

    def tuned(log_density, start, key):
        first, second = jax.random.split(key)
        state = blackjax.mclmc.init(start, log_density, first)
        kernel = blackjax.mclmc.build_kernel()
        shares = {"frac_tune1": 0.25, "frac_tune2": 0.15, "frac_tune3": 0.05}
        state, found, _ = blackjax.mclmc_find_L_and_step_size(
            kernel, iterations, state, second, log_density, **shares
        )
        settings = (found.inverse_mass_matrix, found.L, found.step_size)
        return state, lambda key, state: kernel(key, state, log_density, *settings)

    return _compiled_mean(tuned, layers, x, y, fresh, noise_std, 100, iterations // 200)


def _dense(layers):
    return np.concatenate([np.column_stack([weight, bias]).ravel() for weight, bias in layers])
