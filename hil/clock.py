"""Absolute deadlines, and keeping the interpreter and the operating system out of their way."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import perf_counter

import psutil

from wattsplit.hil.histogram import Histogram
from wattsplit.inputs.errors import InputError

_GARBAGE_LIMIT = 20_000


class Clock:
    """Tick k is due at start + k periods, however long the steps take.

    A late tick runs at once. Ticks that were missed altogether are skipped and counted as overruns, and no step starts
    within half a period of the one before, so there is never a burst.
    """

    def __init__(self, period_s: float, now: Callable[[], float] = perf_counter) -> None:
        self.period_s, self._now = period_s, now
        self.lateness = Histogram()
        self.ticks = self.overruns = self.collections = 0
        self.start()

    def start(self) -> None:
        self._origin = self._now()
        self.begun_at = self._origin - self.period_s

    @property
    def due_at(self) -> float:
        """When the next step is to start."""
        return max(self._origin + self.ticks * self.period_s, self.begun_at + 0.5 * self.period_s)

    def delay(self, by_s: float) -> None:
        """Move every later deadline."""
        self._origin += by_s

    def tick(self) -> None:
        """Call as a step starts."""
        self.begun_at = self._now()
        late_s = max(self.begun_at - self._origin - self.ticks * self.period_s, 0.0)
        missed = int(late_s / self.period_s)
        self.lateness.add(late_s)
        self.overruns += missed
        self.ticks += 1 + missed

    def tidy(self) -> None:
        """Call after a step. The bench makes no cyclic garbage, but a driver may; this keeps that bounded."""
        if gc.get_count()[0] > _GARBAGE_LIMIT:
            gc.collect(0)
            self.collections += 1


@contextmanager
def _high_priority() -> Iterator[None]:
    try:
        if sys.platform == "linux":
            policy, before = os.sched_getscheduler(0), os.sched_getparam(0)
            # Below the kernel's interrupt threads, at 50, which deliver the frames.
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(40))
        else:
            process = psutil.Process()
            nice = process.nice()
            process.nice(getattr(psutil, "HIGH_PRIORITY_CLASS", -15))
    except (OSError, psutil.Error):
        raise InputError(
            "--priority is not permitted to this user. On Linux, raise the rtprio limit (ulimit -r) to 40."
        ) from None
    try:
        yield
    finally:
        if sys.platform == "linux":
            os.sched_setscheduler(0, policy, before)
        else:
            process.nice(nice)


@contextmanager
def undisturbed(priority: bool) -> Iterator[None]:
    """No garbage collection, and a helper thread gives way within 0.2 ms instead of 5."""
    with ExitStack() as stack:
        if gc.isenabled():
            stack.callback(gc.enable)
        gc.collect()
        gc.disable()
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0002)
        if priority:
            stack.enter_context(_high_priority())
        yield
