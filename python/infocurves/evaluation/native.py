"""The methods whose whole trials run in the core."""

import copy
import dataclasses
import statistics
from typing import cast

import numpy as np

from infocurves import _core
from infocurves._support import memory, seeds
from infocurves.evaluation.method import Method
from infocurves.evaluation.trials import Scores, Trials, grid, test_points
from infocurves.inference import brackets, exact
from infocurves.learners import AdamNetwork, Bayes, BayesLinear, PosteriorMean
from infocurves.processes import Linear, Process
from infocurves.processes.description import ANY, Support
from infocurves.processes.iid import IidProcess
from infocurves.results import BayesCurve

_PILOT_TRIALS = 32


class AdamTrials(Method[AdamNetwork]):
    support = Support("native training", ANY, inputs=("normal", "constant"))

    @property
    def has_pilot(self) -> bool:
        return self.learner.width == "best"

    @property
    def runs_on_devices(self) -> bool:
        return self.learner.hidden_layers == 1

    def score(self, trials: Trials) -> Scores:
        process = cast(IidProcess, self.process)
        self.learner._validate()
        settings = {
            samples: self._student(trials, samples)._settings(process.dim, samples)
            for samples in np.unique(trials.fits[:, 1]).tolist()
        }
        largest = max(settings)
        on_host = largest if trials.queue is None else 0
        threads = memory.threads_that_fit(
            trials.threads,
            _core.fit_bytes(process.dim, on_host, settings[largest])
            + process._footprint(0).teacher,
            samples=largest,
            width=settings[largest].most_width,
            process=process,
        )
        # What a fresh clone would draw. A generator is left as it was.
        own = None if self.learner.rng is None else seeds.to_seed(copy.deepcopy(self.learner.rng))
        plans = []
        for trial, samples in trials.fits.tolist():
            seed = self.learner_seed(trials.seed, trial) if own is None else own
            plans.append(
                _core.TrialPlan(trial, samples, test_points(samples), seed, settings[samples])
            )
        native, key = process._native(), process._key(trials.seed)
        if trials.queue is None:
            outcomes = _core.run_trials(native, key, plans, threads, trials.report)
        else:
            outcomes = trials.queue.run(native, key, plans, trials.report)
        reported = {f"fit.{name}": outcomes[name] for name in ("width", "queries")}
        return {"error": outcomes["error"], "seconds": outcomes["seconds"]} | reported

    def _student(self, trials: Trials, samples: int) -> AdamNetwork:
        if not self.has_pilot:
            return self.learner
        if samples not in trials.pilots:
            # A fixed set of trials, so that asking for more leaves the earlier ones as they were.
            fits = grid(range(_PILOT_TRIALS), samples)
            pilot = dataclasses.replace(trials, fits=fits, report=lambda _: trials.report(0))
            tuned = AdamTrials(
                self.process,
                self.learner._replace(width="tune"),
                self.metric,
                self.label,
                self.name,
            )
            widths = tuned.score(pilot)["fit.width"].tolist()
            trials.pilots[samples] = round(statistics.median(widths))
        return self.learner._replace(width=trials.pilots[samples])


class LinearTrials(Method[BayesLinear]):
    support = exact.SUPPORT
    gives_average = True

    def score(self, trials: Trials) -> Scores:
        process, learner = cast(Linear, self.process), self.learner
        mean, root, noise_root, used = learner._beliefs(process.dim)
        is_right = (
            learner.noise_std == process.noise_std
            and not mean.any()
            and not learner._dropped(process.dim)
            and (root == np.sqrt(process.weight_variance)).all()
            and root.shape[1] == 1
        )
        prior = _core.GaussianPrior(mean, root)
        need, groups = _core.linear_curve_bytes(process.dim), trials.by_trial()
        split = _core.linear_curves(
            process._native(),
            None if is_right else _core.LinearBeliefs(prior, learner.noise_std, noise_root, used),
            process._key(trials.seed),
            groups.trials,
            groups.starts,
            groups.samples,
            getattr(_core.Metric, self.metric),
            memory.threads_that_fit(trials.threads, need, process=process),
            groups.report,
        )[groups.restore]
        bayes, excess = split["bayes"], split["excess"]
        return {"error": bayes + excess, "bayes": bayes, "excess": excess}


class ExactOptimum(Method[Bayes]):
    gives_average = True
    curve_type = BayesCurve

    @property
    def default_trials(self) -> int:
        return exact.default_trials(self.process)

    def score(self, trials: Trials) -> Scores:
        work = trials.seed, trials.fits, self.metric, trials.threads, trials.report
        return {"error": exact.errors(self.process, *work)}


class BracketedOptimum(Method[Bayes]):
    gives_average = True
    curve_type = BayesCurve

    def score(self, trials: Trials) -> Scores:
        work = trials.seed, trials.fits, self.metric, True, self.learner.effort
        ends = brackets.ends(self.process, *work, trials.threads, trials.report)
        return {"error": (ends["lower"] + ends["upper"]) / 2} | ends


class PosteriorTrials(Method[PosteriorMean]):
    @staticmethod
    def fits(learner: PosteriorMean, process: Process, metric: str) -> bool:
        # For regression, the core's `final` is that of the draws' mixture and not of one normal.
        same_prediction = metric == "plugin" or bool(process.describe().likelihood.classes)
        return same_prediction and learner.rng is None and learner.process == process

    def score(self, trials: Trials) -> Scores:
        work = trials.seed, trials.fits, self.metric, False, self.learner.effort
        ends = brackets.ends(self.process, *work, trials.threads, trials.report)
        return {"error": ends["upper"], "seconds": ends["seconds"]}
