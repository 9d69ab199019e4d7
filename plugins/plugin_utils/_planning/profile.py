"""The default settings of an ordinary cluster. Other kinds of cluster override them in a subclass."""

from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._slurm.host.cgroups import is_yes
from ...module_utils._slurm.settings import Release
from .values import Settings, value_of


class NodeMemory(NamedTuple):
    memory_mb: int  # what the machine has
    usable_mb: int  # what jobs may take
    cpus: int


class Profile:
    def __init__(self, release: Release | None = None) -> None:
        self.release = release

    def settings(self) -> dict[str, object]:
        return {
            "SlurmUser": "slurm",
            "AuthType": "auth/munge",
            "StateSaveLocation": "/var/lib/slurm/slurmctld",
            "SlurmdSpoolDir": "/var/lib/slurm/slurmd",
            "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
            "SlurmdLogFile": "/var/log/slurm/slurmd.log",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_Core_Memory",
            "ProctrackType": "proctrack/cgroup",
            "TaskPlugin": "task/cgroup,task/affinity",
            "JobAcctGatherType": "jobacct_gather/cgroup",
            "MpiDefault": "none",
            # 2 would also bring back a node that an administrator set down.
            "ReturnToService": 1,
            # Without this flag, a reconfigure reopens a partition that an administrator closed.
            "ReconfigFlags": "KeepPartState",
        }

    def cgroup_settings(self, site_settings: Settings) -> dict[str, object]:
        """`site_settings` is slurm_cgroup_config."""
        settings: dict[str, object] = {"ConstrainCores": True, "ConstrainDevices": True, "ConstrainRAMSpace": True}
        # Without a swap limit, jobs overflow into swap. The swap limit also limits RAM, which a site may not want.
        if "constrainramspace" not in site_settings or is_yes(value_of(site_settings, "constrainramspace")):
            settings["ConstrainSwapSpace"] = True
        return settings

    def real_memory(self, memory_mb: int) -> int:
        """The reserve is for the operating system: 5%, and at most 16 GiB."""
        return memory_mb - min(memory_mb // 20, 16384)

    def memory_settings(self, nodes: Sequence[NodeMemory]) -> dict[str, int]:
        """Choose a default that lets jobs without a memory request use every CPU of every node."""
        return {"DefMemPerCPU": min(node.usable_mb // node.cpus for node in nodes)}

    def default_partition(self) -> dict[str, object]:
        return {"name": "main", "Nodes": "ALL", "Default": True}

    def check_release(self, release: Release) -> None:
        """Refuse a Slurm release that cannot run this kind of cluster."""
