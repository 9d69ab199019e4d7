"""Real slurmd holds our gres.conf against the GPUs that it detects. The GPUs are constructed, and close to one core."""

import json
import shutil

import pytest

from tests.cluster.harness.daemons import STAND_IN_SETTINGS, SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.paths import ROOT
from tests.support.planning import planned, texts
from tests.support.run import run_module

ADDRESS = "0000:01:00.0"


@pytest.fixture
def slurm(release):
    with SlurmCluster(release) as cluster:
        yield cluster


def discover(slurm):
    """This machine's processors, and a GPU as the driver shows it to us and to Slurm's gpu/nvidia."""
    files = {
        f"proc/driver/nvidia/gpus/{ADDRESS}/information": "Model: NVIDIA A40\nDevice Minor: 0\n",
        f"sys/bus/pci/drivers/nvidia/{ADDRESS}/local_cpulist": "0\n",
        f"sys/bus/pci/devices/{ADDRESS}/local_cpulist": "0\n",
    }
    for folder in ("/proc/driver", "/sys/bus"):
        slurm.run("mount", "-t", "tmpfs", "stand-in", folder)
    for name, text in files.items():
        (slurm.root / name).parent.mkdir(parents=True)
        (slurm.root / name).write_text(text)
    commands = slurm.wrappers(["slurmd"])
    shutil.copy(ROOT / "tests/mocks/nvidia-smi", commands)
    (commands / "nvidia-smi.json").write_text(json.dumps([{"name": "NVIDIA A40", "bus": 1}]))
    hardware = run_module("hardware_facts", root=slurm.root, bin_dir=commands)["ansible_facts"]["node_hardware"]
    if hardware["cores_per_socket"] < 2:
        pytest.skip("one core is a whole socket on this machine")
    return hardware


def write_files(slurm, hardware, entry):
    result = planned(
        {"g01": {"slurm_hardware": hardware, "slurm_node_addr": "127.0.0.1"}},
        slurm_version=slurm.release,
        slurm_config={**STAND_IN_SETTINGS, "SlurmdParameters": None},
        slurm_cgroup_config=slurm.cgroup_settings,
        slurm_gres_config=[entry] if entry else [],
    )
    for name, text in texts(result).items():
        (slurm.etc / name).write_text(text)


def registered(slurm):
    """The node's state, GPUs and reason once its slurmd has registered."""
    slurm.start([])
    slurm.start_daemon("g01")
    wait_until(lambda: "SlurmdStartTime=None" not in slurm.run("scontrol", "show", "node", "g01"), slurm.logs)
    return slurm.run("sinfo", "-h", "-o", "%T %G %E").strip()


def test_gpu_is_kept_whose_detected_cores_are_not_the_declared_ones(slurm):
    """fake_gpus.conf is Slurm's own stand-in for the list that any gpu plugin gives."""
    hardware = discover(slurm)
    socket = f"0-{hardware['cores_per_socket'] - 1}"
    hardware["gres"] = [{"name": "gpu", "type": "a40", "count": 1, "file": "/dev/nvidia0", "cores": socket}]
    cpus = hardware["sockets"] * hardware["cores_per_socket"] * hardware["threads_per_core"]
    (slurm.etc / "fake_gpus.conf").write_text(f"nvidia_a40|{cpus}|0|-1|/dev/nvidia0\n")

    def report():
        done = slurm.attempt("slurmd", "-G", "-N", "g01")
        return done.stdout + done.stderr

    write_files(slurm, hardware, None)
    slurm.start([])
    assert "mismatching Cores or Links" in report()
    write_files(slurm, hardware, {"AutoDetect": "nvml"})
    kept = report()
    assert "mismatching" not in kept
    assert "Name=gpu Type=a40 Count=1" in kept


@pytest.mark.parametrize("scope", [{}, {"NodeName": "g01"}], ids=["for all", "by node"])
def test_gpu_close_to_part_of_a_socket_runs_jobs(slurm, scope):
    if slurm.release < "24.11":
        pytest.skip("AutoDetect=nvidia begins with Slurm 24.11")
    write_files(slurm, discover(slurm), {**scope, "AutoDetect": "nvidia"})
    assert registered(slurm).startswith("idle gpu:a40:1")
    assert slurm.run("srun", "--gpus=a40:1", "printenv", "CUDA_VISIBLE_DEVICES") == "0\n"


def test_slurm_refuses_the_affinity_that_it_detects_itself(slurm):
    """Which is why leaving out Cores is not enough."""
    if slurm.release < "24.11":
        pytest.skip("AutoDetect=nvidia begins with Slurm 24.11")
    hardware = discover(slurm)
    assert hardware["gres"][0].pop("unaligned")
    write_files(slurm, hardware, {"AutoDetect": "nvidia"})
    node = registered(slurm)
    assert node.startswith("inval")
    assert "doesn't match socket boundaries" in node
