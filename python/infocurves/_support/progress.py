"""Progress bars, for terminals and notebooks."""

import contextlib
import html
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from infocurves._support.checks import show

Report: TypeAlias = Callable[[float], object]
Progress: TypeAlias = bool | Callable[[Any, int], object] | None

_QUIET_SECONDS = 0.5


@contextlib.contextmanager
def track(progress: Progress, total: int | Callable[[], int], description: str) -> Iterator[Report]:
    """Yield a function that takes the number of finished tasks, which may have a fraction.

    `progress` is True for a bar, False for none, None for one in a terminal or notebook once the
    work proves slow, or a function of (finished, total).
    """
    current_total = total if callable(total) else lambda: total
    if callable(progress):
        yield lambda finished: progress(finished, current_total())
        return
    if not isinstance(progress, bool | None):
        raise TypeError(f"progress must be True, False, None or a function, got {show(progress)}")
    notebook = _in_notebook()
    if progress is False or (progress is None and not notebook and not _in_terminal()):
        yield lambda finished: None
        return

    show_from = time.monotonic() + (0 if progress else _QUIET_SECONDS)
    bar: Report | None = None
    with contextlib.ExitStack() as stack:

        def report(finished: float) -> None:
            nonlocal bar
            if bar is None and time.monotonic() >= show_from:
                open_bar = _notebook_bar if notebook else _terminal_bar
                bar = stack.enter_context(open_bar(current_total, description))
            if bar is not None:
                bar(finished)

        yield report


def _in_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextlib.contextmanager
def _terminal_bar(total: Callable[[], int], description: str) -> Iterator[Report]:
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=_in_terminal(),
        redirect_stdout=False,
    ) as bars:
        task = bars.add_task(description, total=total())
        yield lambda finished: bars.update(task, completed=finished, total=total())


@contextlib.contextmanager
def _notebook_bar(total: Callable[[], int], description: str) -> Iterator[Report]:
    # Rich would need ipywidgets here, and a plain display needs nothing.
    from IPython.display import HTML, display

    handle = display(HTML(""), display_id=True)
    shown_at = 0.0

    def report(finished: float) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > 0.2:
            shown_at = time.monotonic()
            bar = f'<progress value="{finished}" max="{total()}"></progress>'
            handle.update(HTML(f"{html.escape(description)} {bar} {int(finished)}/{total()}"))

    try:
        yield report
    finally:
        handle.update(HTML(""))
