"""`infocurves demo`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from infocurves.cli import options, output
from infocurves.curves import learning_curve
from infocurves.learners import AdamNetwork
from infocurves.plotting import plot
from infocurves.processes import ReluNetwork

_SAMPLES = [2**power for power in range(3, 13)]
_TARGETS = (1.0, 0.3, 0.1)


def demo(
    out: Annotated[Path, typer.Option(help="The folder for demo.png and demo.csv.")] = Path(
        "results"
    ),
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Measure how many samples it takes to learn a random ReLU network.

    Example: infocurves demo --out results
    """
    import pandas as pd
    from matplotlib.figure import Figure

    start = time.perf_counter()
    out = out.expanduser()
    out.mkdir(parents=True, exist_ok=True)
    figure = Figure(figsize=(5.5, 4), layout="constrained")
    ax = figure.subplots()
    curves, labels = [], []
    for size in (2, 4, 8):
        process = ReluNetwork(dim=size, width=size, noise_std=0.1)
        curve = learning_curve(process, AdamNetwork(), _SAMPLES, rng=seed, threads=threads)
        print(output.complexity_table([curve.sample_complexity(e) for e in _TARGETS]), end="\n\n")
        curves.append(curve)
        labels.append(f"Adam, d = N = {size}")
    plot(*curves, ax=ax, labels=labels).set_title("ReLU teachers, σ = 0.1")
    figure.savefig(out / "demo.png", dpi=150)
    frames = [curve.to_frame().assign(process=repr(curve.process)) for curve in curves]
    pd.concat(frames).to_csv(out / "demo.csv", index=False)
    print(
        f"Wrote {out / 'demo.png'} and {out / 'demo.csv'} in {time.perf_counter() - start:.1f} s."
    )
