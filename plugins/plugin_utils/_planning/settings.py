"""slurm.conf's settings: our defaults, those derived from the nodes, and the site's own over both."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._errors import InputError
from ...module_utils._slurm.conf.slurm_conf import SlurmConf
from ...module_utils._slurm.gres import GresCount, parse_tres
from .hosts import Hosts
from .profile import NodeMemory, Profile
from .values import by_key, flag, name_of, text_of

_SLURMDBD = "accounting_storage/slurmdbd"
_ALWAYS_TRACKED = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")


def choose_settings(
    variables: Mapping[str, Any],
    hosts: Hosts,
    profile: Profile,
    memory: Sequence[NodeMemory],
    gres: Sequence[GresCount],
) -> dict[str, Any]:
    """By lower-case key: the cluster's name and controllers first, then the rest in alphabetical order."""
    site = by_key(variables.get("slurm_config"), "slurm_config")
    for key, variable in (("nodename", "slurm_nodes"), ("partitionname", "slurm_partitions")):
        if key in site:
            raise InputError(f"slurm_config has a {key}. Put it in {variable}.")
    head: dict[str, Any] = {"clustername": _cluster_name(variables, site)}
    if "controlmachine" not in site:
        head["slurmctldhost"] = [
            f"{host.name}({host.address})" if host.address else host.name for host in hosts.of("slurm_controller")
        ]
    ours: dict[str, Any] = {}
    if flag(variables, "slurm_use_defaults", True):
        ours = by_key({**profile.settings(), **_memory(profile, memory, site), **_gres(gres)}, "The defaults")
        ours.update(by_key(_accounting(hosts, site, gres), "The defaults"))
    if flag(variables, "slurm_enforce_limits", False):
        ours["accountingstorageenforce"] = "associations,limits,qos,safe"
    merged = {**head, **dict(sorted({**ours, **site}.items()))}
    if flag(variables, "slurm_configless", False):
        words = text_of("slurmctldparameters", merged.get("slurmctldparameters") or "", "slurm_config").split(",")
        merged["slurmctldparameters"] = [word for word in dict.fromkeys([*words, "enable_configless"]) if word]
    return {key: value for key, value in merged.items() if value is not None}


def check_settings(conf: SlurmConf, gres: Sequence[GresCount]) -> None:
    """What slurmctld dies of, or gets wrong, and a trial without a database cannot show."""
    missing = sorted({count.name.lower() for count in gres} - _words(conf, "grestypes"))
    if missing:
        raise InputError(
            f"Nodes have the GRES {', '.join(missing)}, which GresTypes lacks, so Slurm would ignore it. "
            "Add it to GresTypes in slurm_config."
        )
    tracked = _words(conf, "accountingstoragetres") | set(_ALWAYS_TRACKED)
    needs = [f'QOS on partition "{name}"' for name, part in conf.partitions.items() if "qos" in part.keys]
    needs += ["AccountingStorageTRES"] * any(tres.startswith("gres/") for tres in tracked)
    needs += ["AccountingStorageEnforce"] * bool(_words(conf, "accountingstorageenforce") - {"none", "0"})
    if needs and conf.settings.get("accountingstoragetype", "").lower() != _SLURMDBD:
        raise InputError(f"{needs[0]} needs slurmdbd. Put a host in the slurm_database group, or remove the setting.")
    weights = {f'Partition "{name}"': part.keys.get("tresbillingweights", "") for name, part in conf.partitions.items()}
    for where, text in {**weights, "PriorityWeightTRES": conf.settings.get("priorityweighttres", "")}.items():
        untracked = sorted(set(parse_tres(text.lower())) - tracked)
        if untracked:
            raise InputError(
                f"{where} has a weight for {untracked[0]}, which Slurm does not track. "
                "Add it to AccountingStorageTRES, which needs slurmdbd, or remove the weight."
            )


def _cluster_name(variables: Mapping[str, Any], site: dict[str, Any]) -> str:
    names = {str(name) for name in (variables.get("slurm_cluster_name"), site.pop("clustername", None)) if name}
    if not names:
        raise InputError("The cluster has no name. Set slurm_cluster_name, for example in group_vars/all.")
    if len(names) > 1:
        raise InputError(f"slurm_cluster_name and ClusterName in slurm_config differ: {sorted(names)}. Keep one.")
    return name_of(names.pop(), "slurm_cluster_name")


def _memory(profile: Profile, memory: Sequence[NodeMemory], site: Mapping[str, Any]) -> dict[str, int]:
    """Slurm refuses a limit per CPU beside the same limit per node, and a default above the maximum."""
    derived = profile.memory_settings(memory) if memory else {}
    if str(site.get("maxmempercpu", "")).isdecimal() and int(site["maxmempercpu"]) and derived:
        derived["DefMemPerCPU"] = min(derived["DefMemPerCPU"], int(site["maxmempercpu"]))
    return {key: mb for key, mb in derived.items() if mb > 0 and key.lower().replace("cpu", "node") not in site}


def _gres(gres: Sequence[GresCount]) -> dict[str, Any]:
    return {"GresTypes": sorted({count.name for count in gres}) or None}


def _accounting(hosts: Hosts, site: Mapping[str, Any], gres: Sequence[GresCount]) -> dict[str, Any]:
    databases = [host.address or host.name for host in hosts.of("slurm_database")]
    if site.get("accountingstoragetype", _SLURMDBD if databases else None) != _SLURMDBD:
        return {}
    gpus = {f"gres/gpu:{count.type.lower()}".rstrip(":") for count in gres if count.name == "gpu"}
    return {
        "AccountingStorageType": _SLURMDBD,
        **dict(zip(("AccountingStorageHost", "AccountingStorageBackupHost"), databases, strict=False)),
        "AccountingStorageTRES": sorted({"gres/gpu", *gpus}) if gpus else None,
        # The default only from 23.11. Fair share and budgets need it.
        "PriorityType": "priority/multifactor",
    }


def _words(conf: SlurmConf, key: str) -> set[str]:
    return set(conf.settings.get(key, "").lower().split(",")) - {""}
