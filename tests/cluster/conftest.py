import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.roots import RELEASES, why_unavailable
from tests.support.needs import skip_unless_ci


@pytest.fixture(scope="module", params=list(RELEASES))
def release(request):
    """Each Slurm release in turn. Every test of this tier depends on it."""
    if reason := why_unavailable():
        skip_unless_ci(reason)
    if request.param not in RELEASES:
        pytest.skip(f"this runs only on Debian's Slurm {request.param}")
    return request.param


@pytest.fixture(scope="module")
def cluster(release):
    """The standard four nodes with slurmdbd, shared by the tests of one file."""
    with SlurmCluster(release) as slurm:
        slurm.configure()
        yield slurm.start()
