"""The shared polling loop."""

import time
from typing import Callable, Optional

_FIRST_PAUSE = 0.05


def wait_until(
    condition: Callable[[], object],
    seconds: float,
    longest_pause: float = 0.5,
    sleep: Optional[Callable[[float], None]] = None,
) -> bool:
    """Return whether the condition became true in time. Poll at once, then less often, and last at the deadline."""
    start = time.monotonic()
    while not condition():
        waited = time.monotonic() - start
        if waited >= seconds:
            return False
        (sleep or time.sleep)(min(_FIRST_PAUSE + waited / 4, longest_pause, seconds - waited))
    return True
