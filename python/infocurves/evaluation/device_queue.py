"""One thread drives a device, so that trials from many callers share its launches."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infocurves import _core
from infocurves._support import Report, devices
from infocurves._support.devices import DeviceError
from infocurves._support.memory import TooLargeError
from infocurves.processes.description import UnsupportedError

_REPORT_SECONDS = 0.2


@dataclass
class _Request:
    process: _core.IidProcess
    key: int
    plans: list[_core.TrialPlan]
    outcomes: dict[int, Any] = field(default_factory=dict)
    refusal: Exception | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class DeviceQueue:
    def __init__(self, device: str) -> None:
        self.device = device
        self.users = 0
        self._native = devices.backend(device).TrialQueue()
        self._inbox: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._owners: dict[int, tuple[_Request, int]] = {}
        self._stop_reason: str | None = None
        self._driver = threading.Thread(
            target=self._drive, args=[devices.follower(device)], name="infocurves-gpu", daemon=True
        )
        self._driver.start()

    def run(
        self, process: _core.IidProcess, key: int, plans: list[_core.TrialPlan], report: Report
    ) -> NDArray[np.void]:
        """`_core.run_trials` on the device. Any number of threads may call it at once."""
        request = _Request(process, key, plans)
        self._inbox.put(request)
        while not request.ended.wait(_REPORT_SECONDS):
            self._check_running()
            report(len(request.outcomes))
        if request.refusal is not None:
            raise request.refusal
        report(len(plans))
        return np.array([request.outcomes[index] for index in range(len(plans))])

    def close(self) -> None:
        """Drop unfinished trials, and free the device's memory."""
        self._stop_reason = self._stop_reason or "the device's queue is closed"
        self._inbox.put(None)
        self._driver.join()
        del self._native

    def _check_running(self, *_: object) -> None:
        if self._stop_reason is not None:
            raise DeviceError(self._stop_reason)

    def _drive(self, follow_caller: Callable[[], None]) -> None:
        try:
            follow_caller()
            while True:
                self._check_running()
                if self._owners and self._inbox.empty():
                    self._advance()
                elif request := self._inbox.get():
                    self._submit(request)
        except Exception as error:
            self._stop_reason = str(error)

    def _submit(self, request: _Request) -> None:
        try:
            first = self._native.submit(request.process, request.key, request.plans)
        except (MemoryError, ValueError) as error:
            is_named = isinstance(error, UnsupportedError)
            request.refusal = error if is_named else TooLargeError(str(error))
            request.ended.set()
        else:
            self._owners |= {first + index: (request, index) for index in range(len(request.plans))}

    def _advance(self) -> None:
        for ticket, outcome in zip(*self._native.advance(self._check_running), strict=True):
            request, index = self._owners.pop(ticket)
            request.outcomes[index] = outcome
            if len(request.outcomes) == len(request.plans):
                request.ended.set()


_lock = threading.Lock()
_open: dict[tuple[int, str, int], DeviceQueue] = {}


@contextlib.contextmanager
def open_queue(device: str) -> Iterator[DeviceQueue | None]:
    """None for the CPU, whose trials run on their caller's threads.

    The callers on one GPU share one queue, since two would each count on the same free memory.
    """
    if device == "cpu":
        yield None
        return
    key = (
        os.getpid(),
        device,
        devices.current_gpu(device),
    )  # a fork leaves the driving thread behind
    with _lock:
        if key not in _open:
            _open[key] = DeviceQueue(device)
        shared = _open[key]
        shared.users += 1
    try:
        yield shared
    finally:
        with _lock:
            shared.users -= 1
            if not shared.users:
                _open.pop(key).close()
