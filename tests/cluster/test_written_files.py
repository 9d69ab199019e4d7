"""Real Slurm on the files that site.yml wrote, with no package or service managed."""

import re

import pytest

from tests.cluster.harness.daemons import STAND_IN_SETTINGS, SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.paths import REPLAYED_SLURM
from tests.support.planning import declared
from tests.support.run import play, run_module, write_inventory

GPUS = {"g01": ("a100", 4), "g02": ("h100", 2), "c01": None, "c02": None}


@pytest.fixture
def empty(release):
    with SlurmCluster(release) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def slurm(release):
    with SlurmCluster(release) as cluster:
        cluster.first_run = site(cluster)
        yield cluster.start(list(GPUS))


def site(slurm, *options, succeeds=True, **variables):
    nodes = {
        name: declared(memory_mb=16000, gres=[{"name": "gpu", "type": gpus[0], "count": gpus[1]}] if gpus else [])
        for name, gpus in GPUS.items()
    }
    inventory = write_inventory(
        slurm.base,
        {"slurm_controller": {"head": {}}, "slurm_database": {"head": {}}, "slurm_compute": nodes},
        **slurm.host_vars(),
        slurm_cluster_name="lab",
        slurm_node_addr="127.0.0.1",
        slurm_manage_packages=False,
        slurm_manage_services=False,
        slurm_config=STAND_IN_SETTINGS,
        slurm_cgroup_config=slurm.cgroup_settings,
        slurm_nodes=[{"name": "c[01-02],g[01-02]", "Port": "17001-17004"}],
    )
    return play("site.yml", inventory, *options, variables=variables, succeeds=succeeds)


def test_discovery_agrees_with_slurmd_where_it_cannot_ask_it(empty):
    found = run_module("hardware_facts", bin_dir=REPLAYED_SLURM)["ansible_facts"]["node_hardware"]
    probe = dict(re.findall(r"(\w+)=(\d+)", empty.run("slurmd", "-C")))
    keys = {"SocketsPerBoard": "sockets", "CoresPerSocket": "cores_per_socket", "ThreadsPerCore": "threads_per_core"}
    for theirs, ours in {**keys, "RealMemory": "memory_mb"}.items():
        assert found[ours] == int(probe[theirs])


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([{"AutoDetect": "nvml"}], "AutoDetect=nvml needs a plugin that this Slurm lacks"),
        (
            [{"NodeName": "g02", "Name": "gpu", "Type": "h100", "File": "/dev/nvidia[7-8]"}],
            "g02: gres.conf names /dev/nvidia8",
        ),
    ],
    ids=["no NVML plugin", "absent device"],
)
def test_gres_that_slurmd_would_die_of_is_refused(empty, entries, cause):
    # Debian's slurmd looks for its NVML plugin, and dies without it, only where the driver's library is installed.
    empty.run("sh", "-c", "cp /usr/lib/*/libz.so.1 /usr/lib/libnvidia-ml.so")
    assert cause in site(empty, succeeds=False, slurm_gres_config=entries).text
    assert not list(empty.etc.iterdir())


def test_every_node_is_idle_and_a_two_node_gpu_job_runs(slurm):
    assert "A trial slurmctld started" in slurm.first_run.text
    wait_until(lambda: not slurm.run("squeue", "-h"), "earlier jobs to end")
    assert slurm.run("sinfo", "-h", "-o", "%N %T") == "c[01-02],g[01-02] idle\n"
    seen = slurm.run("srun", "-N2", "--gpus-per-node=2", "sh", "-c", "echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES")
    assert sorted(seen.splitlines()) == ["g01 0,1", "g02 0,1"]


def test_default_job_can_fill_a_node(slurm):
    assert len(slurm.run("srun", "--nodelist=c01", "-N1", "-n16", "--immediate=60", "hostname").split()) == 16


def test_second_run_changes_nothing_and_check_mode_only_shows(slurm):
    before = {path.name: path.read_bytes() for path in slurm.etc.iterdir()}
    assert site(slurm).changed == 0
    shown = site(slurm, "--check", "--diff", slurm_partitions=[{"name": "main", "Nodes": "ALL", "MaxTime": "1-0"}])
    assert "+PartitionName=main Nodes=ALL MaxTime=1-0" in shown.output
    assert shown.changed
    assert {path.name: path.read_bytes() for path in slurm.etc.iterdir()} == before


def test_slurm_has_the_blocks_of_the_inventory(empty, release):
    if release == "22.05":
        assert "slurm_block needs Slurm 23.11 or later" in site(empty, succeeds=False, slurm_block="b").text
        return
    site(empty, slurm_block="{{ inventory_hostname[0] }}1")
    shown = empty.start(list(GPUS)).run("scontrol", "show", "topology")
    assert re.findall(r"BlockName=(\S+) .*Nodes=(\S+)", shown) == [("c1", "c[01-02]"), ("g1", "g[01-02]")]


def test_one_node_is_checked_for_its_kind_and_a_refusal_names_them_all(empty):
    def run(**options):
        groups = {"slurm_controller": {"head": {}}, "slurm_compute": {name: declared() for name in ("n1", "n2", "n3")}}
        variables = {"slurm_manage_packages": False, "slurm_manage_services": False, "slurm_cluster_name": "lab"}
        folders = {"slurm_config_dir": f"{empty.work}/{{{{ inventory_hostname }}}}"}
        inventory = write_inventory(empty.base, groups, **empty.host_vars(), **variables, **folders)
        return play("site.yml", inventory, **options)

    refused = run(variables={"slurm_config": {"TaskPlugin": "task/nope"}}, succeeds=False)
    assert "n[1-3]: TaskPlugin=task/nope needs a plugin that this Slurm lacks" in refused.text
    assert not (empty.work / "n2").exists()
    checked = run().output.partition("Compare the hosts with the plan")[2].partition("TASK")[0]
    assert re.findall(r"ok: \[(n\d)", checked) == ["n1"]
    assert (empty.work / "n3/slurm.conf").read_text() == (empty.work / "n1/slurm.conf").read_text()
    # Each node is asked about a program, which one node may have and another may lack.
    (empty.work / "prolog").touch(0o755)
    assert "Compare the other nodes" in run(variables={"slurm_config": {"Prolog": f"{empty.work}/prolog"}}).output
