"""A request to stop is recorded, so that it holds even if a user's code catches its exception."""

import contextlib
import functools
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


class _Thread(threading.local):
    is_watching = False
    defers = False
    stop: BaseException | None = None


_here = _Thread()

_STOPS = (signal.SIGINT, signal.SIGTERM)
# Schedulers warn with these. A handler of one may also raise for a timeout, which is no stop.
_OTHERS = (
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGQUIT,
    signal.SIGXCPU,
)
_wrapped: dict[int, Callable[..., object]] = {}


@contextlib.contextmanager
def watching(*, defer: bool = False) -> Iterator[None]:
    """If a signal's handler raises a stop within the block, the block ends by raising that.

    With `defer`, the first signal interrupts nothing, and waits for the next `check`.
    """
    with contextlib.ExitStack() as stack:
        if not _here.is_watching:
            stack.enter_context(_recording_signals())
        stack.callback(setattr, _here, "defers", _here.defers)
        _here.defers = defer
        check()
        try:
            yield
        finally:
            check()


@contextlib.contextmanager
def users_code() -> Iterator[None]:
    """Code that may swallow a stop, or try to end the program, which then counts as a failure."""
    with watching():
        try:
            yield
        except SystemExit as called:
            error = RuntimeError(f"the learner or process called sys.exit({called.code!r})")
            for note in getattr(called, "__notes__", ()):
                error.add_note(note)
            raise error from called


def check() -> None:
    """Raise the stop, if one is recorded."""
    if _here.stop is not None:
        raise _here.stop


def recorded(function: Callable[..., object], *arguments: Any) -> None:
    """Call a function that asks to stop by raising, such as a progress function."""
    check()
    try:
        function(*arguments)
    except (KeyboardInterrupt, SystemExit) as stop:
        _here.stop = stop
        raise


def _on_signal(handler: Callable[..., object], number: int, frame: object) -> None:
    try:
        handler(number, frame)
    except BaseException as stop:
        if number not in _STOPS and not isinstance(stop, KeyboardInterrupt | SystemExit):
            raise
        waits = _here.defers and _here.stop is None
        _here.stop = stop
        if not waits:
            raise


@contextlib.contextmanager
def _recording_signals() -> Iterator[None]:
    _here.stop = None
    try:
        _here.is_watching = True
        for number in (*_STOPS, *_OTHERS) if _on_main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                _wrapped[number] = handler
                signal.signal(number, functools.partial(_on_signal, handler))
        yield
    finally:
        _stop_recording()


def _stop_recording() -> None:
    _here.is_watching = _here.defers = False
    while _wrapped and _on_main_thread():
        signal.signal(*_wrapped.popitem())
    _here.stop = None


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


# A forked worker outlives the sweep that started it, and must not remember its stop.
os.register_at_fork(after_in_child=_stop_recording)
