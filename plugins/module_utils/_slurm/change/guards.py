"""Changes that lose jobs. No rollback brings a job back, so these are refused beforehand."""

from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Set

from ..._hostlist import expand, fold
from ..conf.records import layout
from ..gres import gpus_in_gres
from ..jobs import Job
from ..nodes import Node
from ..settings import Release, Settings
from .allow import GUARDED_SETTINGS, Allowed
from .compare import Parsed

_NEEDS_ASSOCIATIONS = {"associations", "limits", "qos", "safe", "wckeys", "all", "1", "2"}


class Workload(NamedTuple):
    """What a change could harm."""

    settings: Mapping[str, Optional[str]]  # by lower-case key
    busy_nodes: Dict[str, Optional[Node]]
    busy_partitions: Set[str]
    owners: Set[str]  # `user:account` of each job; the account may be empty
    certain: bool  # False where the controller could not be asked


def live_workload(settings: Settings, nodes: Sequence[Node], jobs: Sequence[Job]) -> Workload:
    # A suspended job's node looks idle, so the jobs say which nodes are busy.
    used = {name for hostlist in {job.nodes for job in jobs} for name in expand(hostlist)}
    fixed = [node for node in nodes if not any(flag.startswith("DYNAMIC") for flag in node.flags)]
    return Workload(
        {key.lower(): settings.get(key) for key in (*GUARDED_SETTINGS, "AccountingStorageEnforce")},
        {node.name: node for node in fixed if node.busy or node.name in used},
        {name for job in jobs for name in job.partition.split(",")},
        {f"{job.user}:{job.account}".lower() for job in jobs},
        True,
    )


def presumed_workload(old: Parsed) -> Workload:
    """A stopped controller still holds its jobs, and they may be anywhere."""
    return Workload(old.conf.settings, dict.fromkeys(old.conf.nodes), set(old.conf.partitions), set(), False)


def job_losses(work: Workload, olds: Sequence[Parsed], new: Parsed, release: Release, allowed: Allowed) -> List[str]:
    has = "has jobs" if work.certain else "may have jobs (slurmctld does not answer; start it to find out)"
    refusals = []
    gone = allowed.refused("remove_partition", sorted(work.busy_partitions - set(new.conf.partitions)))
    for name in gone:
        refusals.append(_refusal(f"The partition {name} {has}, which removing it ends.", f"remove_partition:{name}"))
    gone = allowed.refused("remove_node", (name for name in work.busy_nodes if name not in new.conf.nodes))
    if gone:
        refusals.append(_refusal(f"{fold(gone)} {has}, which removing it ends.", f"remove_node:{fold(gone)}"))
    changed = allowed.refused("change_node", _resized(work, olds, new))
    if changed:
        cause = f"{fold(changed)} {has}, which a change of its CPUs or GRES ends."
        refusals.append(_refusal(cause, f"change_node:{fold(changed)}"))
    for key in GUARDED_SETTINGS:
        before, after = (_effective(key, side, release) for side in (work.settings, new.conf.settings))
        if before != after and not allowed.covers(key):
            refusals.append(
                f"{key} would change from {before} to {after} under a live cluster, which loses its jobs. "
                f'Keep the old value, or add "{key}" to slurm_allow.'
            )
    return refusals


def starts_enforcing(work: Workload, new: Parsed) -> bool:
    before, after = (
        bool(_NEEDS_ASSOCIATIONS & set((side.get("accountingstorageenforce") or "").lower().split(",")))
        for side in (work.settings, new.conf.settings)
    )
    return after and not before


def without_account(work: Workload, associations: Iterable[str]) -> List[str]:
    """`associations` are `user:account`. A job that names no account takes its user's default."""
    known = {pair.lower() for pair in associations}
    known |= {pair.partition(":")[0] + ":" for pair in known}
    users = sorted(owner.rstrip(":").replace(":", " in ") for owner in work.owners - known)
    if work.certain and not users:
        return []
    who = f"{', '.join(users)} have jobs and no such account" if work.certain else "slurmctld cannot list the jobs"
    return [
        f"Enforcement would be turned on while {who}, so Slurm would hold or cancel those jobs. "
        'Add the users to slurm_accounts, or "enforcement" to slurm_allow.'
    ]


def _refusal(cause: str, entry: str) -> str:
    return f'{cause} Drain it and let the jobs finish, or add "{entry}" to slurm_allow.'


def _resized(work: Workload, olds: Sequence[Parsed], new: Parsed) -> Iterable[str]:
    for name, node in work.busy_nodes.items():
        if name not in new.conf.nodes:
            continue
        known = [old for old in olds if name in old.conf.nodes]
        if any(old.resources(name) != new.resources(name) for old in known):
            yield name
        elif node and not known:
            # With no file to compare, only the totals are safe to take from the controller.
            keys = new.conf.nodes[name]
            gpus = sum(gpus_in_gres(keys.get("gres", "")).values())
            if (node.cpus, sum(node.gpus.values())) != (layout(name, keys).cpus, gpus):
                yield name


def _effective(key: str, settings: Mapping[str, Optional[str]], release: Release) -> str:
    defaults = {
        "AuthType": "munge",
        "SelectType": "cons_tres" if release >= Release(23, 11) else "linear",
        "SlurmdSpoolDir": "/var/spool/slurmd",
        "StateSaveLocation": "/var/spool",
        "SwitchType": "none",
    }
    value = settings.get(key.lower()) or defaults.get(key, "")
    return value.rstrip("/") if value.startswith("/") else value.lower().rpartition("/")[2]
