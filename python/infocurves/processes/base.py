"""What all processes share."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar

from infocurves import _core
from infocurves._support import checks, devices, memory, seeds
from infocurves._support.checks import Floats, Ints
from infocurves._support.progress import Progress, Report
from infocurves._support.seeds import Rng
from infocurves.processes.batch import Batch


@dataclasses.dataclass(frozen=True, kw_only=True)
class Process:
    """A prior over teachers, and the law of the data that a teacher generates."""

    #: The stable name: it keys the random streams, and names the process on the command line.
    kind: ClassVar[str]
    _is_built_in: ClassVar[bool] = True

    def sample(
        self,
        teachers: int,
        samples: int,
        *,
        rng: Rng = None,
        first_teacher: int = 0,
        threads: int | None = None,
        progress: Progress = None,
        device: str = "cpu",
    ) -> Batch:
        """Draw `teachers` teachers, numbered from `first_teacher`, and `samples` points from each.

        For one seed, teacher i and its first points are the same whatever else is asked for, and
        they are what trial i of every curve sees. `device` is "cpu" or "cuda".

        The batch's arrays have the leading axes (teachers, samples), or (teachers, tasks, samples).
        """
        draw = self._sample if devices.name(device) == "cpu" else self._sampler_on(device)
        return draw(
            seeds.to_seed(rng),
            checks.integer("first_teacher", first_teacher, least=0),
            checks.integer("teachers", teachers, most=checks.MOST_TRIALS),
            checks.integer("samples", samples, least=0),
            checks.threads(threads),
            progress,
        )

    def _sample(
        self, seed: int, first: int, teachers: int, samples: int, threads: int, progress: Progress
    ) -> Batch:
        raise NotImplementedError(f"{type(self).__name__} has bounds, but no sampler")

    def _sampler_on(self, device: str) -> Callable[..., Batch]:
        """`_sample` on a device other than the CPU."""
        raise ValueError(
            f'device="{device}" samples only the built-in processes with independent inputs, '
            f'got {self}: use device="cpu"'
        )

    def _metric(self, metric: str | None) -> str:
        """Check a metric. Only regression has "plugin", and there it is the default."""
        regression = getattr(self, "noise_std", None) is not None
        metrics = ("plugin", "final", "average") if regression else ("final", "average")
        return checks.choice("metric", metrics[0] if metric is None else metric, metrics)

    def _native(self) -> _core.Process:
        raise NotImplementedError

    def _working_bytes(self) -> float:
        """What one thread needs to draw and evaluate a teacher."""
        raise NotImplementedError

    def _data_bytes(self, samples: int) -> float:
        """What one teacher's data need."""
        raise NotImplementedError

    def _check_annealable(self) -> None:
        """Refuse settings that the annealer cannot resolve."""

    def _annealing_bytes(self, samples: int) -> float:
        """The data twice, and a few hundred posterior draws."""
        return 2 * self._data_bytes(samples) + 160 * self._working_bytes()

    def _anneal(
        self,
        seed: int,
        fits: Ints,
        metric: str,
        with_lower: bool,
        effort: float,
        threads: int,
        report: Report,
    ) -> dict[str, Floats]:
        """ "lower", "upper" and "seconds" for each (trial, samples) row of `fits`.

        For "average" they are informations, and meta-learning adds "task_lower" and "task_upper".
        """
        largest = int(fits[:, 1].max())
        threads = memory.threads_that_fit(
            threads, self._annealing_bytes(largest), process=self, samples=largest
        )
        ends = _core.anneal(
            self._native(),
            self._key(seed),
            fits,
            getattr(_core.Metric, metric),
            with_lower,
            effort,
            threads,
            report,
        )
        split = (
            ("task_lower", "task_upper") if metric == "average" and hasattr(self, "tasks") else ()
        )
        return {name: ends[name] for name in ("lower", "upper", "seconds", *split)}

    def _exact_trials(self) -> int | None:
        """The default number of draws for an exact Bayes curve, or None if there is no formula."""
        return None

    def _exact_errors(
        self, seed: int, fits: Ints, metric: str, threads: int, report: Report
    ) -> Floats:
        """An unbiased draw of the Bayes error for each (trial, samples) row of `fits`."""
        raise NotImplementedError

    def _set(self, **checked: Any) -> None:
        """Store validated fields, so that 4 and 4.0 make one and the same process."""
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def _settings(self) -> dict[str, Any]:
        """The kind and the fields, as JSON data."""
        values = {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if field.repr
        }
        return {"kind": self.kind} | {
            name: value._settings() if isinstance(value, Process) else value
            for name, value in values.items()
        }

    def _stream_name(self) -> str:
        # Without noise_std, noise levels compare in pairs. Without defaults, a field added in a
        # later release leaves existing streams alone.
        named = [
            f"{field.name}={value._stream_name() if isinstance(value, Process) else repr(value)}"
            for field in dataclasses.fields(self)
            if field.repr
            and field.name != "noise_std"
            and (value := getattr(self, field.name)) != field.default
        ]
        return f"{self.kind}({','.join(named)})"

    def _key(self, seed: int, *names: str | int) -> int:
        return seeds.stream_key(seed, self._stream_name(), *names)


def require_process(value: Any) -> Process:
    if not isinstance(value, Process):
        raise TypeError(
            "process must be an instance from infocurves.processes, such as "
            f"ReluNetwork(dim=4, width=4, noise_std=0.1), got {checks.show(value)}"
        )
    return value
