import contextlib

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.roots import RELEASES, why_unavailable
from tests.cluster.harness.shared import SharedSite, saved_once
from tests.cluster.harness.site import Site
from tests.support.needs import skip_unless_ci


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Tells `SharedSite` the outcome, which a fixture cannot see."""
    result = yield
    item.passed = True
    return result


@pytest.fixture(scope="session", params=list(RELEASES))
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


def _put_to_work(site):
    site.slurm("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad fan")
    site.slurm("scontrol", "update", "PartitionName=closed", "State=DOWN")
    site.job = site.submit("--nodelist=n1", "--no-requeue", user="admin")
    site.waiting = site.submit("--partition=closed")
    site.wait_for_job(site.job, "RUNNING")


@contextlib.contextmanager
def _installed_site(release):
    with Hosts(release, ["ctl1", "n1", "n2", "n3", "n4"], preinstalled=True) as hosts:
        site = Site(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1", "n2", "n3"]},
            slurm_partitions=[{"name": "main", "Nodes": "ALL", "Default": True}, {"name": "closed", "Nodes": "n1"}],
            # The test machine's own hardware must not matter.
            slurm_config={"SlurmdParameters": "config_overrides"},
            slurm_hardware={"sockets": 1, "cores_per_socket": 2, "threads_per_core": 1, "memory_mb": 2000},
        )
        site.run()
        yield site


@pytest.fixture(scope="module")
def shared_site(release, run_folder):
    saved = saved_once(run_folder / f"running-{release}", lambda: _installed_site(release))
    with SharedSite(saved, _put_to_work) as shared:
        yield shared


@pytest.fixture
def running_site(shared_site, request):
    """A `Site` that site.yml installed: ctl1 with slurmdbd, the nodes n1 to n3, and n4, which is in no group yet.

    `job` runs on n1 as admin, n2 is drained, and `waiting` waits in the partition `closed`, which is down. A test may
    change anything. One that changes nothing says so with the mark `keeps_state`, and saves the next a boot.
    """
    with shared_site.lent_to(request.node) as site:
        yield site


@pytest.fixture(scope="module")
def shared_own_layout(release, run_folder, request):
    saved = saved_once(run_folder / f"{request.path.stem}-{release}", lambda: request.module.installed_site(release))
    with SharedSite(saved) as shared:
        yield shared


@pytest.fixture
def site(shared_own_layout, request):
    """As `running_site`, but idle, and of the layout that `with installed_site(release)` gives in the test's file."""
    with shared_own_layout.lent_to(request.node) as site:
        yield site
