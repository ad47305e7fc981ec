"""How long a native call goes on after Ctrl-C."""

import pytest

from test_runtime import ENDLESS_CALLS, interrupted

NAMES = ["bracket", "annealing on 3 threads", "PosteriorMean", "BayesLinear curve", "Adam fit"]
NAMES += ["Adam curve", "sampling", "relu.backward", "a full batch at width 4,096"]


@pytest.mark.all_cores
@pytest.mark.parametrize(("name", "call"), list(zip(NAMES, ENDLESS_CALLS, strict=True)), ids=NAMES)
def test_latency(benchmark, record_time, name, call):
    after = 3 if "full batch" in name else 0.5  # past its set-up, and into a step
    done = benchmark.pedantic(interrupted, (call, "time.monotonic() - sent", after), rounds=1)
    assert done.stdout, done.stderr
    record_time("from Ctrl-C to KeyboardInterrupt", name, float(done.stdout))
