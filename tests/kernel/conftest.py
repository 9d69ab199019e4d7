import pytest

from tests.cluster.harness.roots import RELEASES
from tests.kernel.harness.machine import Machine, why_unavailable
from tests.support.needs import skip_unless_ci


@pytest.fixture(scope="module", params=list(RELEASES))
def release(request):
    """Tests are ordered by the parameter of this name."""
    return request.param


@pytest.fixture(scope="module")
def machine(release):
    """One boot for each Slurm release, shared by the tests of one file."""
    if reason := why_unavailable():
        skip_unless_ci(reason)
    with Machine(release) as booted:
        yield booted
