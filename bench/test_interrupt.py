"""How long a native call goes on after Ctrl-C."""

import pytest

from test_runtime import ENDLESS_CALLS, interrupted

NAMES = ["annealing", "BayesLinear curve", "Adam fit", "Adam curve", "sampling", "relu.backward"]


@pytest.mark.all_cores
@pytest.mark.parametrize(("name", "call"), list(zip(NAMES, ENDLESS_CALLS, strict=True)), ids=NAMES)
def test_latency(benchmark, record_time, name, call):
    done = benchmark.pedantic(interrupted, (call, "time.monotonic() - sent"), rounds=1)
    assert done.stdout, done.stderr
    record_time("from Ctrl-C to KeyboardInterrupt", name, float(done.stdout))
