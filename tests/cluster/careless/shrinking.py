"""Finds a shorter sequence of steps that fails in the same way."""


def shortest(steps, still_fails, attempts):
    """The last step is the one that failed. `still_fails(steps)` is called at most `attempts` times."""
    tried = set()
    while len(tried) < attempts:
        candidate = next((other for other in _smaller(steps) if tuple(other) not in tried), None)
        if candidate is None:
            break
        tried.add(tuple(candidate))
        if still_fails(candidate):
            steps = candidate
    return steps


def _smaller(steps):
    """Leave out long runs of steps first, then single ones, and then a step's complications."""
    size = len(steps) - 1
    while size:
        for start in range(0, len(steps) - 1, size):
            yield [*steps[:start], *steps[min(start + size, len(steps) - 1) :]]
        size //= 2
    for position, step in reversed(list(enumerate(steps))):
        for simpler in step.simpler():
            yield [*steps[:position], simpler, *steps[position + 1 :]]
