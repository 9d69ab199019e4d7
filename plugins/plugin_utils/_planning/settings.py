"""Merges slurm.conf's settings: the defaults, values derived from the nodes, and the site's overrides."""

from collections.abc import Sequence

from ...module_utils._slurm.budget.shares import shares_in
from ...module_utils._slurm.gres import GresCount
from .declared_policy import priority_weights
from .hosts import Hosts
from .needed import RequiredSetting, with_needed
from .profile import NodeMemory, Profile
from .spec import ClusterSpec
from .values import Settings, settings_of, value_of

_SLURMDBD = "accounting_storage/slurmdbd"


def choose_settings(
    spec: ClusterSpec,
    hosts: Hosts,
    profile: Profile,
    memory: Sequence[NodeMemory],
    gres: Sequence[Sequence[GresCount]],
    needed: Sequence[RequiredSetting],
) -> Settings:
    """Return the cluster name and controllers, then the rest alphabetically. `gres` has one item per node kind."""
    site = spec.config
    head: Settings = {"clustername": (spec.name,)}
    if "controlmachine" not in site:
        head["slurmctldhost"] = tuple(
            f"{host.name}({host.address})" if host.address else host.name for host in hosts.of("slurm_controller")
        )
    defaults: Settings = {}
    if spec.use_defaults:
        derived = {**_memory(profile, memory, site), **_gres(gres), **_accounting(hosts, site, gres)}
        derived.update(priority_weights(spec) if "PriorityType" in derived else {})
        defaults = settings_of({**profile.settings(), **derived}, "The defaults")
    if spec.enforce_limits:
        defaults["accountingstorageenforce"] = ("associations,limits,qos,safe",)
    merged = {**head, **dict(sorted(with_needed({**defaults, **site}, site, needed).items()))}
    if spec.configless:
        words = [*value_of(merged, "slurmctldparameters").split(","), "enable_configless"]
        merged["slurmctldparameters"] = (",".join(filter(None, dict.fromkeys(words))),)
    return merged


def _memory(profile: Profile, memory: Sequence[NodeMemory], site: Settings) -> dict[str, int]:
    """Slurm refuses a per-CPU limit together with the same per-node limit, and a default above the maximum."""
    derived = profile.memory_settings(memory) if memory else {}
    maximum = value_of(site, "maxmempercpu")
    if maximum.isdecimal() and int(maximum) and derived:
        derived["DefMemPerCPU"] = min(derived["DefMemPerCPU"], int(maximum))
    return {key: mb for key, mb in derived.items() if mb > 0 and key.lower().replace("cpu", "node") not in site}


def _gres(gres: Sequence[Sequence[GresCount]]) -> dict[str, object]:
    return {"GresTypes": sorted({count.name for kind in gres for count in kind}) or None}


def _accounting(hosts: Hosts, site: Settings, gres: Sequence[Sequence[GresCount]]) -> dict[str, object]:
    databases = [host.address or host.name for host in hosts.of("slurm_database")]
    if site.get("accountingstoragetype", (_SLURMDBD,) if databases else None) != (_SLURMDBD,):
        return {}
    gpus = {("gpu", count.type.lower()) for kind in gres for count in kind if count.name == "gpu"}
    gpus |= {(share.name, share.gpu_type) for kind in gres for share in shares_in(kind)}
    tres = {f"gres/{name}:{suffix}".rstrip(":") for name, gpu_type in gpus for suffix in ("", gpu_type)}
    return {
        "AccountingStorageType": _SLURMDBD,
        **dict(zip(("AccountingStorageHost", "AccountingStorageBackupHost"), databases, strict=False)),
        "AccountingStorageTRES": sorted(tres) or None,
        # Slurm's default only from 23.11. Fair share and budgets need this plugin.
        "PriorityType": "priority/multifactor",
    }
