"""Checks a node's cgroups and system bus for slurmd. The rules follow Slurm's source, from 22.05 to 26.05."""

import glob
import os
import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Set

from ..._errors import InputError
from ..._runner import Runner
from ..conf.lines import read_plain_conf
from ..settings import Release
from .files import read_text

_MOUNTPOINT = "/sys/fs/cgroup"
_V1, _V2 = "cgroup/v1", "cgroup/v2"
# From this release the plugin can be disabled, and a missing bus is fatal even with IgnoreSystemdOnFailure.
_CAN_DISABLE = _FAILURE_IS_FATAL = Release(24, 5)
_BOOT_WITH_V2 = "Boot the node with systemd.unified_cgroup_hierarchy=1"


class Limits(NamedTuple):
    """The settings of slurm.conf and of cgroup.conf, by lower-case key."""

    slurm: Mapping[str, str]
    cgroup: Mapping[str, str]

    @property
    def mountpoint(self) -> str:
        return self.cgroup.get("cgroupmountpoint", _MOUNTPOINT).rstrip("/")

    def is_on(self, key: str) -> bool:
        return is_yes(self.cgroup.get(key.lower(), ""))

    def constrains(self, key: str) -> bool:
        return "TaskPlugin" in self.keys_using_cgroups() and self.is_on(key)

    def keys_using_cgroups(self) -> List[str]:
        """The keys of slurm.conf that name a cgroup plugin."""
        settings = {"proctracktype": "proctrack/cgroup", **self.slurm}
        keys = ("ProctrackType", "TaskPlugin", "JobAcctGatherType")
        return [key for key in keys if "cgroup" in settings.get(key.lower(), "")]


class Verdict(NamedTuple):
    refusals: List[str]
    start_bus: bool = False


def is_yes(value: str) -> bool:
    return value.lower() in ("yes", "true", "up", "1")


def start_bus(runner: Runner) -> None:
    runner.run(["systemctl", "start", "dbus.service"])


class Cgroups:
    """`root` is the folder that contains /proc, /sys and /run."""

    def __init__(self, runner: Runner, limits: Limits, release: Release, root: str = "") -> None:
        self._runner, self._limits, self._release, self._root = runner, limits, release, root
        self._tree = glob.escape(root + limits.mountpoint)

    def judge(self, old_text: str, may_start_bus: bool, bus_pending: bool) -> Verdict:
        """`old_text` is the cgroup.conf in use. `bus_pending` means that only check mode kept dbus uninstalled."""
        # Without systemd, this may be an image build, and slurmd would later run on a different kernel.
        if not os.path.isdir(f"{self._root}/run/systemd/system"):
            return Verdict([])
        plugin = self._plugin()
        if plugin not in (_V1, _V2):
            return Verdict(self._check_without_plugin(plugin))
        refusals = (
            self._check_hierarchy(plugin) or self._check_controllers(plugin) or self._check_swap(plugin, old_text)
        )
        bus = self._check_bus(may_start_bus, bus_pending) if plugin == _V2 else Verdict([])
        return bus._replace(refusals=[*refusals, *self._check_memory_limits(), *bus.refusals])

    def _plugin(self) -> Optional[str]:
        """slurmd loads the plugin even if nothing uses cgroups. Autodetection ignores CgroupMountpoint."""
        named = self._limits.cgroup.get("cgroupplugin", "autodetect")
        if named != "autodetect":
            return named
        mounts = self._mounts()
        top = mounts.get(_MOUNTPOINT, "")
        kind = mounts.get(f"{_MOUNTPOINT}/systemd", "") if top == "tmpfs" else top if top == "cgroup2" else ""
        return {"cgroup": _V1, "cgroup2": _V2}.get(kind)

    def _check_without_plugin(self, plugin: Optional[str]) -> List[str]:
        if plugin is None:
            return [f"slurmd would find no cgroups in {_MOUNTPOINT} and would not start. {_BOOT_WITH_V2}."]
        if plugin != "disabled":
            return []
        if self._release < _CAN_DISABLE:
            return [
                f"CgroupPlugin=disabled needs Slurm {_CAN_DISABLE}, so this node's slurmd {self._release} would not "
                "start. Use cgroup/v1, which does nothing unless another plugin uses it."
            ]
        keys = self._limits.keys_using_cgroups()
        if not keys:
            return []
        return [
            f"CgroupPlugin is disabled, so slurmd would not start with the cgroup plugin in {', '.join(keys)}. "
            "Choose other plugins in slurm_config, or remove CgroupPlugin from slurm_cgroup_config."
        ]

    def _check_hierarchy(self, plugin: str) -> List[str]:
        if plugin == _V1:
            return []
        v1_hierarchies = re.findall(r"^[1-9][0-9]*:([^:]*):", self._read("/proc/self/cgroup"), re.MULTILINE)
        if v1_hierarchies:
            return [
                f"cgroup v1 is mounted here ({', '.join(sorted(v1_hierarchies))}), and slurmd's cgroup/v2 plugin does "
                f"not start in this hybrid mode. {_BOOT_WITH_V2} and cgroup_no_v1=all,named."
            ]
        if self._mounts().get(self._limits.mountpoint) != "cgroup2":
            return [
                f"cgroup v2 is not mounted on {self._limits.mountpoint}, so slurmd would not start. "
                "Correct CgroupMountpoint or CgroupPlugin in slurm_cgroup_config."
            ]
        return []

    def _check_controllers(self, plugin: str) -> List[str]:
        if plugin == _V1 and self._limits.is_on("CgroupAutomount") and self._release < Release(23, 11):
            return []
        needs = _needed_controllers(self._limits, plugin)
        if plugin == _V2:
            present = set(self._read(f"{self._limits.mountpoint}/cgroup.controllers").split())
        else:
            present = {os.path.basename(os.path.dirname(path)) for path in glob.glob(f"{self._tree}/*/tasks")}
        absent = sorted(set(needs) - present)
        if not absent:
            return []
        keys = sorted({key for name in absent for key in needs[name]})
        return [
            f"{plugin} lacks the controller {', '.join(absent)} in {self._limits.mountpoint}, so no job could run with "
            f"this {', '.join(keys)}. Enable the controller (check cgroup_disable on the kernel command line, or the "
            "container's settings), or change those keys or CgroupPlugin in slurm_config and slurm_cgroup_config."
        ]

    def _check_swap(self, plugin: str, old_text: str) -> List[str]:
        if not self._limits.constrains("ConstrainSwapSpace"):
            return []
        alternative = "or set ConstrainSwapSpace to false in slurm_cgroup_config."
        # The root of a v2 tree has no limit files. If no child group has any yet, swap support is unknown.
        names = ("*/memory.max", "*/memory.swap.max") if plugin == _V2 else ("memory/tasks", "memory/memory.memsw.*")
        memory, swap = (glob.glob(f"{self._tree}/{name}") for name in names)
        if memory and not swap:
            return [
                "this kernel does not count swap by cgroup, so slurmd would not start with ConstrainSwapSpace. "
                f"Boot the node with swapaccount=1, {alternative}"
            ]
        # Each new job step reapplies the limits of its job.
        jobs = [] if _constrained_swap(old_text) else self._jobs_over_limit(plugin)
        if not jobs:
            return []
        return [
            f"ConstrainSwapSpace is new here, and running jobs have outgrown their memory into swap "
            f"({', '.join(jobs)}). Their next step could kill them. Wait until they end, {alternative}"
        ]

    def _jobs_over_limit(self, plugin: str) -> List[str]:
        if plugin == _V2:
            pattern = "*/*slurmstepd.scope/*/memory.max"
        else:
            pattern = "memory/slurm*/uid_*/job_*/memory.limit_in_bytes"
        allowed = self._limits.cgroup.get("allowedswapspace", "0")
        factor = 1 + float(allowed) / 100 if re.fullmatch(r"[0-9]+(\.[0-9]*)?", allowed) else 1
        jobs = []
        for path in sorted(glob.glob(f"{self._tree}/{pattern}")):
            folder = os.path.dirname(path)
            limit = _read_live(path).strip()
            stat = {key: int(size) for key, size in re.findall(r"(\w+) (\d+)", _read_live(f"{folder}/memory.stat"))}
            # Cached files do not count, since the kernel drops them.
            if plugin == _V2:
                swapped = int(_read_live(f"{folder}/memory.swap.current") or 0) - stat.get("swapcached", 0)
                resident = stat.get("anon", 0) + stat.get("shmem", 0)
            else:
                swapped, resident = stat.get("total_swap", 0), stat.get("total_rss", 0) + stat.get("total_shmem", 0)
            if limit.isdigit() and swapped > 0 and resident + swapped > int(limit) * factor:
                jobs.append(os.path.basename(folder).replace("job_", "job "))
        return jobs

    def _check_memory_limits(self) -> List[str]:
        keys = [key for key in ("ConstrainRAMSpace", "ConstrainSwapSpace") if self._limits.constrains(key)]
        if not keys or "overmemorykill" not in self._limits.slurm.get("jobacctgatherparams", "").lower():
            return []
        return [
            f"slurmd would not start with both JobAcctGatherParams=OverMemoryKill and {' and '.join(keys)}. "
            "Remove OverMemoryKill from slurm_config, or set the other keys to false in slurm_cgroup_config."
        ]

    def _check_bus(self, may_start: bool, is_pending: bool) -> Verdict:
        """slurmd asks systemd, over the bus, for the scope that holds the jobs."""
        if self._limits.is_on("IgnoreSystemd"):
            return Verdict([])
        service = self._unit("dbus.service")
        installed = service.get("LoadState") == "loaded"
        if service.get("ActiveState") == "active":
            return Verdict([])
        if installed and self._unit("dbus.socket").get("ActiveState") == "active":
            return Verdict([])
        masked = service.get("LoadState") == "masked"
        if may_start and (installed or (is_pending and not masked)):
            return Verdict([], start_bus=True)
        falls_back = self._limits.is_on("IgnoreSystemdOnFailure") and self._release < _FAILURE_IS_FATAL
        if falls_back or glob.glob(f"{self._tree}/*/*slurmstepd.scope"):
            return Verdict([])
        if installed or masked:
            state = "masked. Run `systemctl unmask dbus`" if masked else "stopped. Run `systemctl start dbus`"
        else:
            state = "not installed. Install the package dbus"
        return Verdict([f"slurmd would die without dbus, which cgroup v2 needs and which is {state}."])

    def _unit(self, name: str) -> Dict[str, str]:
        shown = self._runner.run(["systemctl", "show", "--property=LoadState,ActiveState", name])
        return dict(re.findall(r"^(\w+)=(.*)$", shown, re.MULTILINE))

    def _mounts(self) -> Dict[str, str]:
        """The type of the topmost file system on each folder."""
        return dict(re.findall(r"^\S+ (\S+) (\S+) ", self._read("/proc/self/mounts"), re.MULTILINE))

    def _read(self, path: str) -> str:
        return read_text(self._root + path) or ""


def _needed_controllers(limits: Limits, plugin: str) -> Dict[str, Set[str]]:
    """Return the keys that need each controller. v2 needs none to track processes or constrain devices."""
    keys, is_v1 = limits.keys_using_cgroups(), plugin == _V1
    allocates_memory = "memory" in limits.slurm.get("selecttypeparameters", "").lower()
    rows = [
        ("freezer", "ProctrackType", is_v1 and "ProctrackType" in keys),
        ("memory", "JobAcctGatherType", "JobAcctGatherType" in keys),
        ("cpuacct" if is_v1 else "cpu", "JobAcctGatherType", "JobAcctGatherType" in keys),
        ("cpuset", "ConstrainCores", limits.constrains("ConstrainCores")),
        ("memory", "ConstrainRAMSpace", allocates_memory and limits.constrains("ConstrainRAMSpace")),
        ("memory", "ConstrainSwapSpace", limits.constrains("ConstrainSwapSpace")),
        ("devices", "ConstrainDevices", is_v1 and limits.constrains("ConstrainDevices")),
    ]
    needs: Dict[str, Set[str]] = {}
    for controller, key, is_needed in rows:
        if is_needed:
            needs.setdefault(controller, set()).add(key)
    return needs


def _constrained_swap(text: str) -> bool:
    try:
        return is_yes(read_plain_conf("cgroup.conf", text).get("constrainswapspace", ""))
    except InputError:
        return False


def _read_live(path: str) -> str:
    """Return an empty string if the file is gone, because a job may end at any moment."""
    try:
        with open(path, encoding="ascii") as file:
            return file.read()
    except OSError:
        return ""
