"""The search for the finest quantiser step that fits a budget."""

import math
from collections.abc import Callable

FINEST_STEP = 0.5
COARSEST_STEP = 2.0**14  # No patch is long enough to get an atom at this step.

_TRIALS = 16
_TYPICAL_SLOPE = -0.9  # of log size against log step


def finest_step(size_at: Callable[[float], float], budget: float, start: float, slack: float) -> float:
    """Return a step whose size is within the fraction `slack` below `budget`, or the nearest below that was found.

    This is the secant method on logarithms, inside a bracket. If nothing fits, it returns `COARSEST_STEP`.

    Examples
    --------
    >>> round(finest_step(lambda step: 1e6 / step, budget=1e5, start=50, slack=0.001), 1)
    10.0
    """
    too_fine, fits = 0.0, COARSEST_STEP
    step, slope, previous = start, _TYPICAL_SLOPE, None
    for _ in range(_TRIALS):
        size = size_at(step)
        if size > budget:
            too_fine = step
        elif size >= (1 - slack) * budget or step == FINEST_STEP:
            return step
        else:
            fits = step
        if fits < 1.0002 * too_fine:
            break
        if previous:
            slope = min(math.log(size / previous[1]) / math.log(step / previous[0]), -0.1)
        previous = step, size
        step = max(FINEST_STEP, step * ((1 - slack / 2) * budget / size) ** (1 / slope))
        if not too_fine < step < fits:
            step = math.sqrt(max(too_fine, FINEST_STEP) * fits)
    return fits
