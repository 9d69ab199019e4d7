"""Measuring a piece of work beside its floor."""

import statistics
import time
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    seconds: float
    floor: str
    floor_seconds: float
    at_most: float  # the target for seconds / floor_seconds
    notes: str = ""  # other figures, such as memory or size, each with its target


def medians(*functions, runs=3):
    """Each function's median seconds. They take turns, so that a change in the machine's load falls on all."""
    seconds = [[] for _ in functions]
    for _ in range(runs):
        for function, taken in zip(functions, seconds, strict=True):
            start = time.perf_counter()
            function()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in seconds]
