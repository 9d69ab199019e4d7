"""The tests' wait loop. It needs only the standard library, so that it also runs inside a sandbox."""

import time


def wait_until(condition, what, timeout=120):
    """The first true value of `condition()`. `what` describes it, or is a function that does."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(0.2)
    return value
