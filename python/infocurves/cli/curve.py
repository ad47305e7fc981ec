"""`infocurves curve`."""

import dataclasses
from typing import Annotated

import typer

from infocurves import _checks, _core
from infocurves._version import __version__
from infocurves.cli import options, output
from infocurves.complexity import DEFAULT_MAX_SAMPLES, sample_complexity
from infocurves.curves import learning_curve
from infocurves.learners import KINDS
from infocurves.learners.registry import make_learner
from infocurves.processes import Process


def curve(
    process: Process,
    samples: options.Samples = None,
    epsilon: options.Epsilon = None,
    learner: Annotated[
        str, typer.Option(help=f"{', '.join(KINDS)}, or module:callable.")
    ] = "adam-network",
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="An argument of the learner. May repeat."),
    ] = None,
    trials: Annotated[int, typer.Option(help="Independent teachers.")] = 32,
    metric: Annotated[str | None, typer.Option(help="plugin or final.")] = None,
    min_samples: Annotated[int, typer.Option(help="Where the search for --epsilon starts.")] = 2,
    max_samples: Annotated[
        int, typer.Option(help="Where the search for --epsilon gives up.")
    ] = DEFAULT_MAX_SAMPLES,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Measure a learning curve at --samples, or search for the samples that reach --epsilon."""
    sizes = options.numbers("--samples", samples)
    targets = [
        _checks.positive("epsilon", value) for value in options.numbers("--epsilon", epsilon)
    ]
    if not sizes and not targets:
        raise ValueError("give --samples, --epsilon or both")
    learner_options = options.assignments("--option", option)
    student = make_learner(learner, learner_options, process)
    if sizes:
        measured = learning_curve(
            process, student, sizes, trials=trials, metric=metric, rng=seed, threads=threads
        )
    else:
        measured = sample_complexity(
            process,
            student,
            min(targets),
            trials=trials,
            metric=metric,
            min_samples=min_samples,
            max_samples=max_samples,
            rng=seed,
            threads=threads,
        ).curve
    complexities = [measured.sample_complexity(target) for target in targets]

    if as_json:
        output.print_json(
            {
                "process": {"kind": process.kind} | dataclasses.asdict(process),
                "learner": {"kind": learner} | learner_options,
                "metric": measured.metric,
                "trials": measured.trials,
                "seed": measured.seed,
                "version": __version__,
                "instruction_set": _core.instruction_set(),
                **measured._statistics(),
                "complexities": [result._row() for result in complexities],
            }
        )
        return
    print(measured)
    if complexities:
        print(f"\n{output.complexity_table(complexities)}")


app = options.for_each_process("curve", curve, "--epsilon 0.1")
