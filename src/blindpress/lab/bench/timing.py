"""Warm times."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from numba.core import event

Outcome = TypeVar("Outcome")


def cpu_seconds() -> float:
    """Read the processor time of this process and its finished children, which other jobs hardly disturb."""
    if sys.platform == "win32":  # It keeps no account of children.
        return time.process_time()
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@dataclass
class Stopwatch:
    """Takes the best of `repeats` runs. A first run that imported or compiled anything is not one of them.

    Attributes
    ----------
    first_run_seconds
        How much longer such runs took, in all.
    """

    repeats: int = 1
    clock: Callable[[], float] = time.perf_counter
    first_run_seconds: float = 0.0

    def time(self, job: Callable[[], Outcome]) -> tuple[Outcome, float]:
        """Return what the job's last run gave, and the seconds that its best took."""
        modules = len(sys.modules)
        with event.install_recorder("numba:compiler_lock") as compiler:  # Held to load a cached kernel, too.
            outcome, first = self._once(job)
        cold = bool(compiler.buffer) or len(sys.modules) != modules
        times = [] if cold else [first]
        while len(times) < self.repeats:
            outcome, seconds = self._once(job)
            times.append(seconds)
        if cold:
            self.first_run_seconds += max(first - min(times), 0)
        return outcome, min(times)

    def _once(self, job: Callable[[], Outcome]) -> tuple[Outcome, float]:
        start = self.clock()
        outcome = job()
        return outcome, self.clock() - start
