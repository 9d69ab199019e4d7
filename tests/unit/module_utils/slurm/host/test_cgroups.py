"""Constructed /proc and /sys trees. What slurmd does on each is read in Slurm's source, whose function is named.

tests/kernel runs the bus, the hybrid mode and the jobs that swap on a real kernel.
"""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.cgroups import Cgroups, Limits
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import parse_release

MIB = 1 << 20
TREE = "sys/fs/cgroup"
SLURM = {
    "proctracktype": "proctrack/cgroup",
    "taskplugin": "task/cgroup,task/affinity",
    "jobacctgathertype": "jobacct_gather/cgroup",
    "selecttypeparameters": "CR_Core_Memory",
}
NO_CGROUPS = {"proctracktype": "proctrack/linuxproc", "taskplugin": "task/affinity", "jobacctgathertype": None}
CGROUP = dict.fromkeys(["constraincores", "constraindevices", "constrainramspace", "constrainswapspace"], "YES")

V2 = {
    "proc/self/mounts": "sysfs /sys sysfs rw 0 0\ncgroup2 /sys/fs/cgroup cgroup2 rw,nsdelegate 0 0\n",
    "proc/self/cgroup": "0::/system.slice/ssh.service\n",
    f"{TREE}/cgroup.controllers": "cpuset cpu io memory pids\n",
    f"{TREE}/system.slice/memory.max": "max\n",
    f"{TREE}/system.slice/memory.swap.max": "max\n",
}
# What systemd calls hybrid, as on EL 8 or Ubuntu 20.04. To Slurm it is v1.
V1 = {
    "proc/self/mounts": "tmpfs /sys/fs/cgroup tmpfs ro 0 0\ncgroup2 /sys/fs/cgroup/unified cgroup2 rw 0 0\n"
    "cgroup /sys/fs/cgroup/systemd cgroup rw,name=systemd 0 0\n",
    "proc/self/cgroup": "2:memory:/\n1:name=systemd:/\n0::/\n",
    **{f"{TREE}/{name}/tasks": "1\n" for name in ("cpuacct", "cpuset", "devices", "freezer", "memory")},
    f"{TREE}/memory/memory.memsw.limit_in_bytes": "9223372036854771712\n",
}


class Systemd:
    def __init__(self, service="loaded active", socket="loaded inactive"):
        self.units = {"dbus.service": service, "dbus.socket": socket}

    def run(self, argv):
        assert argv[:2] == ["systemctl", "show"]
        return "LoadState={}\nActiveState={}\n".format(*self.units[argv[-1]].split())


ABSENT, STOPPED, MASKED = (Systemd(f"{state} inactive") for state in ("not-found", "loaded", "masked"))


@pytest.fixture
def judge(tmp_path_factory):
    def judged(files, slurm=None, cgroup=None, bus=None, release="24.11", old="", may_start=True, comes=False):
        root = tmp_path_factory.mktemp("host[1]")
        for path, text in _without_none({"run/systemd/system/x": "", **files}).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        limits = Limits(_without_none({**SLURM, **(slurm or {})}), {**CGROUP, **(cgroup or {})})
        return Cgroups(bus or Systemd(), limits, parse_release(release), str(root)).judge(old, may_start, comes)

    return judged


def _without_none(mapping):
    return {key: value for key, value in mapping.items() if value is not None}


def refusal(verdict):
    (text,) = verdict.refusals
    return text


def test_usual_nodes_pass_and_v1_needs_no_bus(judge):
    assert judge(V2) == ([], False)
    assert judge(V1, bus=ABSENT) == ([], False)


def test_host_without_systemd_is_not_checked(judge):
    assert judge({"run/systemd/system/x": None}, bus=ABSENT) == ([], False)


# _init_slurmd_system_scope and _init_new_scope_dbus in cgroup_v2.c


def test_stopped_bus_is_started_or_reported(judge):
    assert judge(V2, bus=STOPPED) == ([], True)
    assert "systemctl start dbus" in refusal(judge(V2, bus=STOPPED, may_start=False))


def test_socket_activated_bus_is_not_started(judge):
    assert judge(V2, bus=Systemd("loaded inactive", "loaded active")) == ([], False)
    assert "unmask" in refusal(judge(V2, bus=Systemd("masked inactive", "loaded active")))


def test_absent_bus_is_refused_even_where_no_plugin_uses_cgroups(judge):
    assert "Install the package dbus" in refusal(judge(V2, NO_CGROUPS, bus=ABSENT))


def test_check_mode_assumes_that_dbus_will_be_installed(judge):
    assert judge(V2, bus=ABSENT, comes=True) == ([], True)
    assert "unmask" in refusal(judge(V2, bus=MASKED, comes=True))


@pytest.mark.parametrize("scope", ["slurmstepd.scope", "n1_slurmstepd.scope"])
def test_scope_that_exists_needs_no_bus(judge, scope):
    assert judge({**V2, f"{TREE}/system.slice/{scope}/cgroup.procs": ""}, bus=ABSENT) == ([], False)


@pytest.mark.parametrize(
    ("key", "release", "works"),
    [
        ("ignoresystemd", "26.05", True),
        ("ignoresystemdonfailure", "23.11", True),
        ("ignoresystemdonfailure", "24.05", False),
    ],
)
def test_settings_that_need_no_bus(judge, key, release, works):
    assert (judge(V2, cgroup={key: "yes"}, bus=ABSENT, release=release).refusals == []) == works


# autodetect_cgroup_version in cgroup.c; _get_proc_cg_path and cgroup_p_setup_scope in cgroup_v2.c


@pytest.mark.parametrize("mounts", ["sysfs /sys sysfs rw 0 0\n", "tmpfs /sys/fs/cgroup tmpfs rw 0 0\n"])
def test_autodetection_that_finds_nothing_is_refused(judge, mounts):
    assert "would find no cgroups" in refusal(judge({**V1, "proc/self/mounts": mounts}, NO_CGROUPS))
    assert judge({**V1, "proc/self/mounts": mounts}, cgroup={"cgroupplugin": "cgroup/v1"}).refusals == []


def test_v2_refuses_any_v1_hierarchy(judge):
    assert "mounted here (net_cls)" in refusal(judge({**V2, "proc/self/cgroup": "1:net_cls:/\n0::/\n"}))
    assert "hybrid" in refusal(judge(V1, cgroup={"cgroupplugin": "cgroup/v2"}))


def test_mountpoint_must_be_the_v2_tree(judge):
    assert "not mounted on /cgroup" in refusal(judge(V2, cgroup={"cgroupmountpoint": "/cgroup"}))
    assert judge(V2, cgroup={"cgroupmountpoint": "/sys/fs/cgroup/"}).refusals == []


# init in proctrack_cgroup.c, jobacct_gather_cgroup.c and task_cgroup.c


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("cpu", "JobAcctGatherType"),
        ("cpuset", "ConstrainCores"),
        ("memory", "ConstrainRAMSpace, ConstrainSwapSpace, JobAcctGatherType"),
    ],
)
def test_v2_controller_is_needed_only_by_what_uses_it(judge, name, keys):
    files = {**V2, f"{TREE}/cgroup.controllers": " ".join({"cpu", "cpuset", "memory"} - {name})}
    text = refusal(judge(files))
    assert f"the controller {name} in" in text
    assert f"this {keys}." in text
    assert judge(files, NO_CGROUPS).refusals == []


@pytest.mark.parametrize("name", ["cpuacct", "cpuset", "devices", "freezer", "memory"])
def test_v1_controller_must_be_mounted_unless_slurm_mounts_it(judge, name):
    files = {**V1, f"{TREE}/{name}/tasks": None}
    assert f"the controller {name} in" in refusal(judge(files, cgroup={"cgroupautomount": "yes"}, release="23.11"))
    assert judge(files, cgroup={"cgroupautomount": "yes"}, release="23.02").refusals == []


def test_v1_on_a_v2_node_works_only_while_nothing_uses_it(judge):
    v1 = {"cgroupplugin": "cgroup/v1"}
    assert judge(V2, NO_CGROUPS, v1, bus=ABSENT) == ([], False)
    # Slurm's own default is proctrack/cgroup.
    assert "freezer" in refusal(judge(V2, {**NO_CGROUPS, "proctracktype": None}, v1))


def test_disabled_plugin_needs_24_05_and_no_other_cgroup_plugin(judge):
    off = {"cgroupplugin": "disabled"}
    assert judge({}, NO_CGROUPS, off, bus=ABSENT, release="24.05") == ([], False)
    assert "needs Slurm 24.05" in refusal(judge(V2, NO_CGROUPS, off, release="23.11"))
    assert "in TaskPlugin." in refusal(judge(V2, {**NO_CGROUPS, "taskplugin": "affinity,cgroup"}, off))


@pytest.mark.parametrize(
    "files",
    [{**V2, f"{TREE}/system.slice/memory.swap.max": None}, {**V1, f"{TREE}/memory/memory.memsw.limit_in_bytes": None}],
)
def test_kernel_that_does_not_count_swap(judge, files):
    assert "swapaccount=1" in refusal(judge(files))
    assert judge(files, cgroup={"constrainswapspace": "NO"}).refusals == []
    assert judge(files, {"taskplugin": "task/affinity"}).refusals == []


def test_second_kind_of_memory_limit_is_refused(judge):
    """_read_config in slurmd.c."""
    polling = {"jobacctgatherparams": "UsePss,OverMemoryKill"}
    assert "OverMemoryKill and ConstrainSwapSpace." in refusal(judge(V2, polling, {"constrainramspace": "no"}))
    assert judge(V2, polling, {"constrainramspace": "no", "constrainswapspace": "no"}).refusals == []


# task_cgroup_memory_create in task_cgroup_memory.c


def v2_job(held, swapped):
    job = f"{TREE}/system.slice/slurmstepd.scope/job_7"
    stat = f"anon {held * MIB}\nfile {20 * MIB}\nshmem 0\nswapcached 0\n"
    sizes = {f"{job}/memory.max": f"{100 * MIB}\n", f"{job}/memory.swap.current": f"{swapped * MIB}\n"}
    return {**V2, **sizes, f"{job}/memory.stat": stat}


def v1_job(held, swapped):
    job = f"{TREE}/memory/slurm/uid_1000/job_7"
    stat = f"rss 0\nswap 0\ntotal_cache {20 * MIB}\ntotal_rss {held * MIB}\ntotal_swap {swapped * MIB}\n"
    return {**V1, f"{job}/memory.limit_in_bytes": f"{100 * MIB}\n", f"{job}/memory.stat": stat}


@pytest.mark.parametrize("job", [v1_job, v2_job])
def test_new_swap_limit_waits_for_the_jobs_that_it_would_kill(judge, job):
    assert "(job 7)" in refusal(judge(job(80, 50), old="ConstrainRAMSpace=YES\n"))
    assert judge(job(50, 40), old="ConstrainRAMSpace=YES\n").refusals == []
    assert judge(job(80, 50), old="ConstrainSwapSpace=YES\n").refusals == []
    assert judge(job(80, 50), cgroup={"allowedswapspace": "50"}).refusals == []
    assert judge(job(80, 50), cgroup={"constrainswapspace": "NO"}).refusals == []
