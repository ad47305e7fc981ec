"""A request to stop is recorded, so that it holds even if a user's code catches its exception."""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


class _Thread(threading.local):
    is_watching = False
    defers = False
    stop: BaseException | None = None


_here = _Thread()


@contextlib.contextmanager
def watching(*, defer: bool = False) -> Iterator[None]:
    """If a handler of SIGINT or SIGTERM raises within the block, the block ends by raising that.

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
        waits = _here.defers and _here.stop is None
        _here.stop = stop
        if not waits:
            raise


@contextlib.contextmanager
def _recording_signals() -> Iterator[None]:
    on_main = threading.current_thread() is threading.main_thread()
    present = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM) if on_main}
    handlers = {number: handler for number, handler in present.items() if callable(handler)}
    _here.stop = None
    try:
        _here.is_watching = True
        for number, handler in handlers.items():
            signal.signal(number, functools.partial(_on_signal, handler))
        yield
    finally:
        _here.is_watching = False
        for number, handler in handlers.items():
            signal.signal(number, handler)
        _here.stop = None
