"""Settings of slurm.conf and cgroup.conf that Slurm has removed, and what replaces them."""

import re
from typing import List, Mapping, NamedTuple, Optional

from ..settings import Release, parse_release

_FATAL, _IGNORED = True, False
_REMOVE = "Remove it."
_CONS_TRES = "Use select/cons_tres."
_ENERGY = "Slurm loads acct_gather_energy/gpu instead. Use that name."
_CRAY_XC = "Support for Cray XC has ended: stay on Slurm 23.11, or remove it."

# Each row has: the keys, the removed item of the value (None for any value), the first release known to lack it,
# Slurm's reaction, and the advice. If several rows match a setting, the last row applies.
RULES = (
    ("SlurmdPlugstack", None, "18.08", _FATAL, _REMOVE),
    ("SchedulerAuth", None, "18.08", _IGNORED, _REMOVE),
    ("SelectType", "select/serial", "19.05", _FATAL, _CONS_TRES),
    ("CredType CryptoType", "crypto/openssl", "19.05", _FATAL, "Use CredType=cred/munge."),
    ("FastSchedule", "0", "20.02", _FATAL, "Remove it, and give each node its CPUs and RealMemory."),
    ("FastSchedule", "1", "20.02", _IGNORED, _REMOVE),
    ("FastSchedule", "2", "20.02", _FATAL, "Use SlurmdParameters=config_overrides."),
    ("MpiDefault", "openmpi", "20.02", _IGNORED, "Use none, pmi2 or pmix."),
    ("AccountingStorageLoc", None, "20.11", _FATAL, "Remove it. The database's name is StorageLoc in slurmdbd.conf."),
    (
        "AccountingStorageType",
        "accounting_storage/filetxt",
        "20.11",
        _FATAL,
        "Use accounting_storage/slurmdbd, or JobCompType=jobcomp/filetxt for a plain log.",
    ),
    ("SallocDefaultCommand", None, "20.11", _FATAL, "Use LaunchParameters=use_interactive_step."),
    ("ChosLoc Layouts MsgAggregationParams", None, "20.11", _FATAL, _REMOVE),
    ("TaskPluginParam", "Cpusets", "20.11", _FATAL, "Use task/cgroup with ConstrainCores=yes."),
    ("TaskPluginParam", "Sched", "21.08", _FATAL, "Remove it: task/affinity always works this way."),
    ("AccountingStoreJobComment", None, "21.08", _FATAL, "Use AccountingStoreFlags=job_comment."),
    (
        "DefaultStorageHost DefaultStorageLoc DefaultStoragePass DefaultStoragePort DefaultStorageType "
        "DefaultStorageUser",
        None,
        "21.08",
        _FATAL,
        "Use the AccountingStorage or JobComp key with the same suffix.",
    ),
    ("CacheGroups", None, "21.08", _FATAL, "Remove it. GroupUpdateTime sets how long groups are cached."),
    ("MemLimitEnforce", None, "21.08", _FATAL, "Use ConstrainRAMSpace, or JobAcctGatherParams=OverMemoryKill."),
    ("CheckpointType JobCheckpointDir SchedulerPort SchedulerRootFilter", None, "21.08", _FATAL, _REMOVE),
    ("SchedulerType", "sched/hold", "21.08", _FATAL, "Use sched/backfill."),
    ("AcctGatherEnergyType", "acct_gather_energy/rsmi", "22.05", _IGNORED, _ENERGY),
    ("TaskAffinity", None, "22.05", _FATAL, "Remove it, and add task/affinity to TaskPlugin in slurm.conf."),
    ("CgroupReleaseAgentDir", None, "22.05", _FATAL, _REMOVE),
    ("LaunchType", None, "23.02", _IGNORED, _REMOVE),
    ("SlurmctldPlugstack", None, "23.02", _FATAL, _REMOVE),
    ("SelectType", "select/cons_res", "23.11", _FATAL, _CONS_TRES),
    ("SelectTypeParameters", "other_cons_res", "23.11", _FATAL, "Use other_cons_tres."),
    ("TopologyPlugin", "topology/hypercube", "23.11", _FATAL, "Use topology/tree or topology/block."),
    ("ExtSensorsFreq ExtSensorsType", None, "23.11", _IGNORED, "Remove it. AcctGatherEnergyType measures energy."),
    ("JobCredentialPrivateKey JobCredentialPublicCertificate", None, "23.11", _IGNORED, _REMOVE),
    ("CommunicationParameters", "NoAddrCache", "23.11", _IGNORED, _REMOVE),
    ("SlurmctldParameters", "cloud_reg_addrs", "23.11", _IGNORED, "Remove it: Slurm now always works this way."),
    ("CgroupAutomount", None, "23.11", _IGNORED, _REMOVE),
    (
        "AllowedKmemSpace ConstrainKmemSpace MaxKmemPercent MinKmemSpace RootOwnedCgroups",
        None,
        "23.11",
        _FATAL,
        _REMOVE,
    ),
    ("SelectType", "select/cray_aries", "24.05", _FATAL, _CRAY_XC),
    ("SwitchType", "switch/cray_aries", "24.05", _FATAL, _CRAY_XC),
    ("TaskPlugin", "task/cray_aries", "24.05", _FATAL, _CRAY_XC),
    ("ProctrackType", "proctrack/cray_aries", "24.05", _FATAL, _CRAY_XC),
    ("JobSubmitPlugins", "job_submit/cray_aries", "24.05", _FATAL, _CRAY_XC),
    ("JobContainerType", "job_container/cncu", "24.05", _FATAL, _CRAY_XC),
    ("NodeFeaturesPlugins", "node_features/knl_cray", "24.05", _FATAL, _CRAY_XC),
    ("SelectTypeParameters", "other_cons_res", "24.05", _FATAL, _CRAY_XC),
    ("SelectTypeParameters", "other_cons_tres", "24.05", _FATAL, _CRAY_XC),
    ("CoreSpecPlugin PowerParameters PowerPlugin", None, "24.05", _IGNORED, _REMOVE),
    ("SchedulerAuth", None, "24.05", _FATAL, _REMOVE),
    ("TopologyPlugin", "topology/3d_torus", "25.05", _FATAL, "Use topology/tree or topology/block."),
    ("FrontendName", None, "25.05", _FATAL, "Remove it, and run slurmd on each node."),
    ("GetEnvTimeout", None, "25.05", _IGNORED, _REMOVE),
    ("AccountingStorageUser", None, "25.11", _IGNORED, _REMOVE),
    ("NodeFeaturesPlugins", "node_features/knl_generic", "25.11", _FATAL, "Use node_features/helpers."),
    ("SchedulerParameters", "enable_job_state_cache", "26.05", _IGNORED, _REMOVE),
)


class RemovedSetting(NamedTuple):
    key: str
    value: Optional[str]  # the removed item of the value; None if the key itself was removed
    fatal: bool  # whether a daemon refuses to start with the setting; otherwise Slurm ignores it
    replacement: str  # a sentence
    release: Release

    @property
    def message(self) -> str:
        setting = self.key if self.value is None else f"{self.key}={self.value}"
        effect = "does not start with it" if self.fatal else "ignores it"
        return f"Slurm {self.release} no longer has {setting}, and {effect}. {self.replacement}"


def removed_settings(settings: Mapping[str, str], release: Release) -> List[RemovedSetting]:
    """Return the settings of slurm.conf or cgroup.conf that `release` has removed. Keys match in any letter case."""
    given = {key.lower(): str(value) for key, value in settings.items()}
    found = {}
    for keys, item, since, fatal, replacement in RULES:
        for key in keys.split():
            if key.lower() in given and parse_release(since) <= release and _contains(given[key.lower()], item):
                found[key, item] = RemovedSetting(key, item, fatal, replacement, release)
    return sorted(found.values(), key=lambda removed: (not removed.fatal, removed.key, removed.value or ""))


def _contains(value: str, item: Optional[str]) -> bool:
    # A plugin may be named without its prefix: `cons_res` for `select/cons_res`.
    return item is None or item.lower().rpartition("/")[2] in re.findall(r"[^,/\s]+(?![^,\s])", value.lower())
