"""Our default limits on Debian's kernel. One host is controller and node, and starts without dbus.

Each check has a control, in which the same job escapes or slurmd really dies. Controls edit cgroup.conf by hand, since
a run of site.yml is slow here.
"""

import shlex

import pytest

from tests.cluster.harness.running import setting
from tests.cluster.harness.sandbox import wait_until
from tests.kernel.harness.machine import CPUS, GPUS, NAME
from tests.kernel.harness.node import CGROUP_CONF, MEM_MB, PATIENCE, Node

pytestmark = [pytest.mark.suite("test-ci"), pytest.mark.ci_on_newest_only]

# It holds three times its memory until /tmp/go appears. Then it starts a step, and writes to all that it holds.
HOARDER = f"""
import os, subprocess, time
held = bytearray(b"a") * ({3 * MEM_MB} << 20)
open("/tmp/held", "w")
while not os.path.exists("/tmp/go"):
    time.sleep(1)
subprocess.run(["srun", "true"])
for at in range(0, len(held), 4096):
    held[at] = 0
"""


@pytest.fixture(scope="module")
def node(machine):
    node = Node(machine)
    assert node.sh("systemctl show --property=LoadState --value dbus") == "not-found"
    node.run()
    return node


@pytest.fixture
def swap(node):
    node.sh("[ -e /swap ] || { fallocate -l 512M /swap; chmod 600 /swap; mkswap /swap; }; swapon /swap")
    yield
    node.sh("swapoff /swap")


@pytest.fixture
def without_dbus(node):
    node.sh("systemctl stop slurmd '*slurmstepd.scope' dbus.socket dbus; dpkg --purge dbus; systemctl daemon-reload")
    yield
    node.sh("dpkg --install /srv/packages/dbus.deb; systemctl daemon-reload; systemctl start dbus")
    node.restart_slurmd()


def test_slurm_runs_on_the_default_cgroup_plugins(node):
    assert not {"slurm_config", "slurm_cgroup_config"} & {*node.variables, *node.host_variables[NAME]}
    assert setting(node, "ProctrackType") == "proctrack/cgroup"
    assert "task/cgroup" in setting(node, "TaskPlugin").split(",")
    assert setting(node, "JobAcctGatherType") == "jobacct_gather/cgroup"


def test_node_without_dbus_is_mended(node):
    assert node.sh("systemctl is-active dbus slurmd").split() == ["active", "active"]
    assert "slurmstepd.scope" in node.output("cat /proc/self/cgroup")


def test_job_has_only_its_own_cores_and_gpus(node):
    # task/affinity alone is a request that a job can undo.
    script = f"taskset -c 0-{CPUS - 1} nproc; for gpu in {' '.join(GPUS)}; do (: < $gpu) 2>&- && echo $gpu; done; true"
    assert node.output(script).split() == ["1"]
    assert node.output(script, "--gres=gpu:1").split() == ["1", GPUS[0]]
    assert node.output(script, "--gres=gpu:2", "--cpus-per-task=2").split() == ["2", *GPUS]
    with node.without("ConstrainCores", "ConstrainDevices"):
        assert node.output(script, "--gres=gpu:1").split() == ["2", *GPUS]


def test_job_that_outgrows_its_memory_is_killed(node):
    assert node.fate_of_using(0.5) == "COMPLETED"
    assert node.fate_of_using(1.5) == "OUT_OF_MEMORY"
    with node.without("ConstrainRAMSpace", "ConstrainSwapSpace"):
        assert node.fate_of_using(1.5) == "COMPLETED"


@pytest.mark.usefixtures("swap")
def test_swap_does_not_save_it(node):
    assert node.fate_of_using(0.5) == "COMPLETED"
    assert node.fate_of_using(3) == "OUT_OF_MEMORY"
    # Until 23.02.6, by its NEWS, Slurm gives memory.swap.max the limit for RAM and swap together.
    assert node.fate_of_using(1.5) == ("COMPLETED" if node.hosts.release == "22.05" else "OUT_OF_MEMORY")
    with node.without("ConstrainSwapSpace"):
        assert node.fate_of_using(3) == "COMPLETED"


@pytest.mark.suite("test-all")
@pytest.mark.usefixtures("swap")
def test_swap_limit_is_not_brought_in_over_a_job_that_it_would_kill(node):
    with node.without("ConstrainSwapSpace"):
        job = node.start_job(f"python3 -c {shlex.quote(HOARDER)}")
        wait_until(lambda: node.sh("ls /tmp/held || true"), "the job to fill its memory", PATIENCE)
        played = node.run(succeeds=False)
        assert f"{NAME}: ConstrainSwapSpace is new here, and running jobs have outgrown" in played.text
        assert "ConstrainSwapSpace" not in node.sh(f"cat {CGROUP_CONF}")
    assert node.job_state(job) == "RUNNING"
    node.sh("touch /tmp/go")
    assert node.end_of(job) == "OUT_OF_MEMORY"


@pytest.mark.suite("test-all")
def test_hybrid_mode_is_refused_by_name(node):
    node.sh("mount -t cgroup -o none,name=old old /mnt")
    try:
        assert "Hybrid mode is not supported" in node.last_words_of_slurmd()
        played = node.run(succeeds=False)
    finally:
        node.sh("umount /mnt")
    assert f"{NAME}: cgroup v1 is mounted here (name=old)" in played.text
    assert played.changed == 0
    wait_until(lambda: "name=old" not in node.sh("cat /proc/self/cgroup"), "the kernel to drop the hierarchy")
    node.restart_slurmd()


@pytest.mark.suite("test-all")
@pytest.mark.usefixtures("without_dbus")
def test_node_without_dbus_is_refused_by_name_where_we_install_nothing(node):
    assert "cannot connect to dbus" in node.last_words_of_slurmd()
    played = node.run(succeeds=False, slurm_manage_packages=False, slurm_config={"KillWait": 31})
    assert f"{NAME}: slurmd would die without dbus" in played.text
    assert played.changed == 0
    assert "KillWait" not in node.sh("cat /etc/slurm/slurm.conf")
