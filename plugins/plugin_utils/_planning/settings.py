"""slurm.conf's settings: our defaults, those derived from the nodes, and the site's own over both."""

from collections.abc import Sequence

from ...module_utils._slurm.budget.shares import shares_in
from ...module_utils._slurm.gres import GresCount
from .hosts import Hosts
from .needed import Needed, with_needed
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
    needed: Sequence[Needed],
) -> Settings:
    """The cluster's name and controllers first, then the rest in alphabetical order. `gres` is by kind of node."""
    site = spec.config
    head: Settings = {"clustername": (spec.name,)}
    if "controlmachine" not in site:
        head["slurmctldhost"] = tuple(
            f"{host.name}({host.address})" if host.address else host.name for host in hosts.of("slurm_controller")
        )
    ours: Settings = {}
    if spec.use_defaults:
        derived = {**_memory(profile, memory, site), **_gres(gres), **_accounting(hosts, site, gres)}
        ours = settings_of({**profile.settings(), **derived}, "The defaults")
    if spec.enforce_limits:
        ours["accountingstorageenforce"] = ("associations,limits,qos,safe",)
    merged = {**head, **dict(sorted(with_needed({**ours, **site}, site, needed).items()))}
    if spec.configless:
        words = [*value_of(merged, "slurmctldparameters").split(","), "enable_configless"]
        merged["slurmctldparameters"] = (",".join(filter(None, dict.fromkeys(words))),)
    return merged


def _memory(profile: Profile, memory: Sequence[NodeMemory], site: Settings) -> dict[str, int]:
    """Slurm refuses a limit per CPU beside the same limit per node, and a default above the maximum."""
    derived = profile.memory_settings(memory) if memory else {}
    most = value_of(site, "maxmempercpu")
    if most.isdecimal() and int(most) and derived:
        derived["DefMemPerCPU"] = min(derived["DefMemPerCPU"], int(most))
    return {key: mb for key, mb in derived.items() if mb > 0 and key.lower().replace("cpu", "node") not in site}


def _gres(gres: Sequence[Sequence[GresCount]]) -> dict[str, object]:
    return {"GresTypes": sorted({count.name for kind in gres for count in kind}) or None}


def _accounting(hosts: Hosts, site: Settings, gres: Sequence[Sequence[GresCount]]) -> dict[str, object]:
    databases = [host.address or host.name for host in hosts.of("slurm_database")]
    if site.get("accountingstoragetype", (_SLURMDBD,) if databases else None) != (_SLURMDBD,):
        return {}
    gpus = {("gpu", count.type.lower()) for kind in gres for count in kind if count.name == "gpu"}
    gpus |= {(share.name, share.gpu_type) for kind in gres for share in shares_in(kind)}
    tres = {f"gres/{name}:{each}".rstrip(":") for name, gpu_type in gpus for each in ("", gpu_type)}
    return {
        "AccountingStorageType": _SLURMDBD,
        **dict(zip(("AccountingStorageHost", "AccountingStorageBackupHost"), databases, strict=False)),
        "AccountingStorageTRES": sorted(tres) or None,
        # The default only from 23.11. Fair share and budgets need it.
        "PriorityType": "priority/multifactor",
    }
