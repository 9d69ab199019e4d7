"""The one wait loop."""

import time
from typing import Callable

_FIRST_PAUSE = 0.05


def wait_until(condition: Callable[[], object], seconds: float, longest_pause: float = 0.5) -> bool:
    """Whether the condition came true in the time. It is tried at once, ever less often, and last at the deadline."""
    start = time.monotonic()
    while not condition():
        waited = time.monotonic() - start
        if waited >= seconds:
            return False
        time.sleep(min(_FIRST_PAUSE + waited / 4, longest_pause, seconds - waited))
    return True
