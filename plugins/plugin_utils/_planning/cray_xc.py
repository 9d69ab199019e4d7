"""The profile of a Cray XC, with its Aries network."""

from collections.abc import Sequence

from ...module_utils._errors import RefusedError
from ...module_utils._slurm.settings import Release
from .profile import NodeMemory, Profile

_CONS_RES_DROPPED_IN = Release(23, 11)
_DROPPED_IN = Release(24, 5)


class CrayXC(Profile):
    def settings(self) -> dict[str, object]:
        select = "cons_tres" if self.release and self.release >= _CONS_RES_DROPPED_IN else "cons_res"
        return {
            **super().settings(),
            "SlurmUser": "root",
            "SelectType": "select/cray_aries",
            "SelectTypeParameters": f"CR_CORE_Memory,other_{select}",
            "SwitchType": "switch/cray_aries",
            "ProctrackType": "proctrack/cray_aries",
            "CoreSpecPlugin": "core_spec/cray_aries",
            "JobSubmitPlugins": "cray_aries",
            "TaskPlugin": "task/cray_aries,task/affinity,task/cgroup",
            "JobContainerType": "job_container/cncu",
            "SchedulerType": "sched/backfill",
            "JobAcctGatherType": "jobacct_gather/linux",
            "JobAcctGatherFrequency": 30,
            "ReturnToService": 2,
            "KillOnBadExit": 1,
            "CpuFreqDef": "performance",
            "MpiParams": "ports=20000-32767",
            "PropagateResourceLimitsExcept": "AS",
        }

    def real_memory(self, memory_mb: int) -> int:
        return memory_mb * 98 // 100

    def memory_settings(self, nodes: Sequence[NodeMemory]) -> dict[str, int]:
        # slurm_memory_reserve_mb may leave less than 98%, and default jobs must still be able to fill a node.
        fitting = super().memory_settings(nodes)["DefMemPerCPU"]
        return {
            "DefMemPerCPU": min(fitting, *(self.real_memory(node.memory_mb // node.cpus) for node in nodes)),
            "MaxMemPerCPU": self.real_memory(max(node.memory_mb for node in nodes)),
        }

    def default_partition(self) -> dict[str, object]:
        limits = {"DefaultTime": "60", "MaxTime": "24:00:00"}
        return {**super().default_partition(), "name": "workq", "OverSubscribe": "EXCLUSIVE", **limits}

    def check_release(self, release: Release) -> None:
        if release >= _DROPPED_IN:
            raise RefusedError(f"Slurm {release} cannot run a Cray XC: {_DROPPED_IN} dropped it. Use 23.11 or earlier.")
